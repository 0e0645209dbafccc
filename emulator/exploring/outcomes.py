"""The verdict on one run."""

from collections.abc import Collection, Sequence
from typing import Literal

from emulator.base.text import printable, quoted
from emulator.exploring.explored_world import ExploredWorld
from emulator.exploring.runs import Outcome, Trace
from emulator.judging.judge import Judgement, findings_of
from emulator.world.diagnosis.findings import Finding
from emulator.world.world import World

Ending = Literal["passed", "raised", "failed"]
"""`raised` is the way in which the test has said that it may end after a fatal choice."""

# Once an agent has been made to fail, the scripts cannot go as they were written.
_ABOUT_SCRIPTS = ("scenario_error", "dropped_turn")


def judge(runs: Sequence[ExploredWorld], ending: Ending, fail_on: Collection[str]) -> Outcome:
    """End these worlds' part in the run. A command may have used several."""
    trace, worlds = Trace(), [run.world for run in runs]
    for run in runs:
        trace.merge(run.end())
    used = (world for world in worlds if world.journal.entries or world.findings.errors)
    findings = [each for world in used for each in findings_of(world)]
    if trace.was_fatal:
        findings = [each for each in findings if not _is_about_scripts(each)]
    judgement = Judgement.of(findings, fail_on)
    errors = [each for each in judgement.failures if each.is_error]

    failure = None
    if errors:
        failure = _listed(
            "the client hung" if trace.hung else "the emulator found an error", errors
        )
    elif ending == "failed":
        failure = "the test failed"
    elif ending == "raised" and not trace.was_fatal:
        failure = "the client gave up, although nothing fatal had happened"
    elif ending == "raised":
        if running := ", ".join(_running(worlds)):
            failure = f"the client gave up, as it may, but left {running} running"
    elif fatal := judgement.failures:
        failure = _listed("there was a warning that fails the test", fatal)
    codes = frozenset(() if trace.was_fatal else (each.code for each in judgement.warnings))
    return Outcome(trace, failure, codes)


def _is_about_scripts(finding: Finding) -> bool:
    return finding.code in _ABOUT_SCRIPTS or finding.code.startswith("unused_")


def _listed(headline: str, findings: list[Finding]) -> str:
    lines = (f"emulator: {each}" for each in findings)
    return "\n".join([headline, *lines])


def _running(worlds: list[World]) -> list[str]:
    sessions = (record.session for world in worlds for record in world.sessions)
    live = (session for session in sessions if session.status != "terminated")
    return [printable(quoted(thread.name)) for session in live for thread in session.running]
