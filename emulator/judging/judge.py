"""The one judge: which of a world's findings fail the test that has used the world.

The fixture, the npm package, `run`, `verdict` and the explorer all go by `Judgement`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from emulator.base.text import printable, quoted, suggest
from emulator.engine import pauses
from emulator.engine.features.slow_interrupts import SlowInterrupts
from emulator.engine.state import Session, Thread
from emulator.judging import checks
from emulator.world.diagnosis.findings import WARNING_CODES, Finding, warning
from emulator.world.world import World

COMPARISON_CODES = ("changed_result", "leaked_session", "missed_answer", "slow_recovery")
"""The warnings that only an explored run can have."""
NO_REQUEST = warning("no_request", "no request reached the emulator, so nothing was tested")

# The pauses that stand for the service's pace, and not for anything in a script.
_PACING = ("session_grace", "child_grace", "latency")
_MOST_ROUNDS, _STEPS_IN_A_ROUND = 5000, 200


@dataclass(frozen=True)
class Judgement:
    failures: list[Finding]
    warnings: list[Finding]
    """The findings that do not fail the test."""

    @classmethod
    def of(cls, findings: Iterable[Finding], fail_on: Collection[str]) -> Self:
        judgement = cls([], [])
        for each in findings:
            fails = each.is_error or each.code in fail_on
            (judgement.failures if fails else judgement.warnings).append(each)
        return judgement


def judge(world: World, fail_on: Collection[str]) -> Judgement:
    """On a whole test, which may have reset its world on the way."""
    findings = [*world.findings.before_reset, *findings_of(world)]
    if not (world.journal.entries or world.findings.follows_requests):
        findings.append(NO_REQUEST)
    return Judgement.of(findings, fail_on)


def play_pending_turns(world: World) -> bool:
    """Play the turns that only wait for a watcher or for the service's pace. True if any did.

    A client that sends and returns would otherwise never meet a mistake in its scenario.
    """
    left_behind, has_played = world.findings.left_behind, False
    for _ in range(_MOST_ROUNDS):
        pending = [thread for record in world.sessions for thread in _pending(record.session)]
        if not (pending or (has_played and world.runtime.busy)):
            break
        for thread in pending:
            session, requests = thread.session, world.journal.count
            if left_behind.get(session.id, (None,))[0] != requests:
                left_behind[session.id] = requests, list(checks.loose_ends(session))
            pauses.resume(thread)
        world.run(_STEPS_IN_A_ROUND)
        has_played = True
    return has_played


def _pending(session: Session) -> list[Thread]:
    paced = (each for each in session.running if each.pause and each.pause.kind in _PACING)
    return [each for each in paced if each not in session.feature(SlowInterrupts).reached]


def findings_of(world: World) -> list[Finding]:
    """The errors, and then the warnings."""
    return [*world.findings.errors, *checks.warnings(world)]


def warning_codes(words: Iterable[str]) -> frozenset[str]:
    """Each word is a code, `all`, or several with commas. Raises ValueError for an unknown one."""
    codes = {code.strip() for word in words for code in word.split(",")} - {""}
    known = {*WARNING_CODES, *COMPARISON_CODES}
    if unknown := min(codes - known - {"all"}, default=None):
        raise ValueError(
            printable(f"no warning {quoted(unknown)}; {suggest(unknown, [*known, 'all'])}")
        )
    return frozenset(known if "all" in codes else codes)
