"""How one run has ended, and what is wrong with that: its symptoms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from emulator.exploring.explored_world import ExploredWorld
from emulator.exploring.runs import Trace
from emulator.judging import comparisons as checks
from emulator.judging.conduct import Conduct
from emulator.judging.judge import COMPARISON_CODES, Judgement
from emulator.world.diagnosis.findings import Finding, warning
from emulator.world.world import World

# Silent wrong results, hangs, giving up aloud, and then waste, which any other warning is too.
RANKED = (
    *("failed_assertion", "missed_answer", "lost_output", "ignored_failure", "changed_result"),
    "hang",
    *("gave_up", "scenario_error", "internal_error"),
    *("duplicate_message", "left_running", "leaked_session", "unanswered_call", "slow_recovery"),
)
# Once an agent has been made to fail, the scripts cannot go as they were written.
_ABOUT_SCRIPTS = ("scenario_error", "dropped_turn")


@dataclass(frozen=True)
class Symptom:
    code: str
    signature: str = ""
    """Tells bugs of one code apart: the assertion, or the request whose refusal was the end."""
    problem: str = field(default="", compare=False)
    is_inferred: bool = field(default=False, compare=False)
    """True if only the comparison with plain runs shows it."""

    @property
    def rank(self) -> int:
        return RANKED.index(self.code) if self.code in RANKED else len(RANKED)

    @property
    def is_silent(self) -> bool:
        return self.rank < RANKED.index("hang")


@dataclass(frozen=True)
class Ending:
    """How a test or a command has ended, as its runner tells it."""

    kind: Literal["passed", "raised", "failed"]
    """`raised` is the way in which the user has said that it may end after a fatal choice."""
    error: str = ""
    """What a test has raised."""
    assertion: str = ""
    """The source of the assertion that failed, if that is what a test has raised."""
    last_request: str = ""
    """The line of the user's code that made the last request."""
    status: int | None = None
    """A command's."""
    is_captured: bool = False
    """Whether the command's output is known. A replay's goes straight to the terminal."""
    stdout: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class Outcome:
    trace: Trace
    ending: Ending
    judgement: Judgement = field(default_factory=lambda: Judgement([], []))
    fail_on: Collection[str] = ()
    conduct: Conduct = field(default_factory=Conduct)
    exchanges: Sequence[str] = ()
    worlds: Sequence[World] = ()
    """For a report. The one in which the first choice fired comes first."""

    @classmethod
    def of(
        cls, runs: Sequence[ExploredWorld], ending: Ending, fail_on: Collection[str]
    ) -> "Outcome":
        """A command may have used several worlds, and so may a test that resets its own."""
        trace, conduct = Trace(), Conduct(stdout=ending.stdout, stderr=ending.stderr)
        for run in runs:
            run.stop()
            conduct.merge(run.conduct)
            trace.merge(run.trace)
        used = [run for run in runs if run.world.is_used or run.world.findings.follows_requests]
        findings = list(dict.fromkeys(each for run in used for each in run.findings()))
        if trace.was_fatal:
            findings = [each for each in findings if not _is_about_scripts(each)]
        conduct.warnings = [each for each in findings if not each.is_error]
        # A client that got over a fatal choice took a path that its `fail_on` was not written for.
        counts = () if trace.was_fatal and ending.kind == "raised" else fail_on
        used.sort(key=lambda run: (not run.world.findings.errors, not run.trace.fired))
        exchanges, worlds = used[0].exchanges if used else (), [run.world for run in used]
        judgement = Judgement.of(findings, counts)
        return cls(trace, ending, judgement, fail_on, conduct, exchanges, worlds)

    def symptoms(self, plains: Sequence[Conduct], *, is_audit: bool) -> list[Symptom]:
        """The worst first. Unless a choice was fatal, the others follow from the worst."""
        outright = self._outright(is_audit)
        if outright and outright.code == "hang":
            return [outright]  # What a client does with our own diagnosis is not judged.
        inferred = [
            Symptom(each.code, problem=each.description, is_inferred=True)
            for each in self.compared(plains, is_audit=is_audit)
            if is_audit or each.code in self.fail_on
        ]
        # An agent that was asked twice does everything twice, whatever the client then makes of it.
        if is_audit and (twice := [each for each in inferred if each.code == "duplicate_message"]):
            return twice
        if outright:
            return [outright]
        inferred.sort(key=lambda each: each.rank)
        return inferred[: 2 if inferred and inferred[0].code == "ignored_failure" else 1]

    def compared(self, plains: Sequence[Conduct], *, is_audit: bool) -> list[Finding]:
        """What the checks that need no assertion find."""
        trace, ended_well = self.trace, self.ending.kind == "passed"
        wanted: list[checks.Check] = [checks.left_running, checks.leaked_session]
        if trace.was_fatal:
            wanted += [checks.ignored_failure] if is_audit and ended_well else []
            return checks.compare(self.conduct, plains, wanted)
        wanted += [checks.changed_result, checks.duplicate_message, checks.unanswered_call]
        if ended_well:
            wanted += [checks.missed_answer, *([checks.lost_output] if is_audit else [])]
        found = checks.compare(self.conduct, plains, wanted)
        if trace.slow_timeout and ended_well:
            problem = f"the client got over the silent stream only by {trace.slow_timeout}"
            found.append(warning("slow_recovery", problem))
        return found

    def _outright(self, is_audit: bool) -> Symptom | None:
        """What is wrong with the run whatever the plain runs did."""
        ending, failures = self.ending, self.judgement.failures
        if hang := next((each for each in failures if each.code == "stuck"), None):
            return Symptom("hang", problem=f"the client hung\n{hang.description}")
        if errors := [each for each in failures if each.is_error]:
            return Symptom(errors[0].code, problem=_listed("the emulator found an error", errors))
        if ending.kind == "failed":
            code = "failed_assertion" if ending.assertion else "gave_up"
            return Symptom(
                code, ending.assertion or self.conduct.last_refusal, f"the {self.noun} failed"
            )
        if ending.kind == "raised" and not self.trace.was_fatal:
            problem = "the client gave up, although nothing fatal had happened"
            return Symptom("gave_up", self.conduct.last_refusal, problem)
        running = (each for each in self.conduct.warnings if each.code == "left_running")
        if ending.kind == "raised" and not is_audit and (left := next(running, None)):
            problem = f"the client gave up, as it may, but left {left.description}"
            return Symptom(left.code, problem=problem)
        if failures:
            problem = _listed(f"there was a warning that fails the {self.noun}", failures)
            return Symptom(failures[0].code, problem=problem)
        return None

    @property
    def needs_plain_runs(self) -> bool:
        """Whether `fail_on` names something that this run could show only in a comparison."""
        has_repeats = any(count > 1 for count in self.conduct.messages_sent.values())
        codes = [*COMPARISON_CODES, *(["duplicate_message"] if has_repeats else [])]
        return any(code in self.fail_on for code in codes)

    @property
    def noun(self) -> str:
        return "test" if self.ending.status is None else "command"


def _is_about_scripts(finding: Finding) -> bool:
    return finding.code in _ABOUT_SCRIPTS or finding.code.startswith("unused_")


def _listed(headline: str, findings: list[Finding]) -> str:
    return "\n".join([headline, *(f"emulator: {each}" for each in findings)])
