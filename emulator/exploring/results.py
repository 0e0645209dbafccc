"""The result of a search: its findings, and the summary of all else that it has learnt."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from emulator.base.text import counted
from emulator.base.wire import Json
from emulator.exploring import telling
from emulator.exploring.bugs import Bug, Bugs
from emulator.exploring.coverage import Coverage
from emulator.exploring.options import Options
from emulator.exploring.plans import FATAL, KINDS_AT, QUIRKS, SHUFFLE
from emulator.exploring.trials import Attempt, Trials
from emulator.judging.report import with_timelines
from emulator.world.diagnosis.findings import Finding

Stop = Literal[
    "done",
    "replayed",
    "max_findings",
    "interrupted",
    "fails_plainly",
    "fails_when_repeated",
    "no_request",
    "no_request_when_repeated",
]

_WORLDS_SHOWN = 5
_NOT_EXPLORED: dict[Stop, str] = {
    "fails_plainly": "The {} fails with nothing going wrong, so it was not explored.",
    "fails_when_repeated": (
        "The {} passed at first, but then failed with nothing going wrong. It is flaky, or one run "
        "leaves something behind for the next."
    ),
    "no_request": "The {} made no request to the API, so nothing was explored.",
    "no_request_when_repeated": (
        "The {} made no request to the API when it ran again, so nothing more was explored. One "
        "run leaves something behind for the next, such as a cached answer."
    ),
}
_IMPROVISED = (
    "An improvised agent uses each of its tools that needs the client, and the program has to "
    "answer. If your agent never does that, give the audit a scenario that says what it does."
)
_OUT_OF_SIGHT = (
    "An audit sees only the requests that go to ANTHROPIC_BASE_URL. A test with the emulator's "
    "marker or fixture has a world of its own: add @pytest.mark.explore(deep=True) to that test, "
    "and run pytest without the audit."
)
_WAITS_BY_DESIGN = (
    "If the program, or a tool of its own, takes that long on purpose, raise --stuck-after."
)


@dataclass(frozen=True)
class Result:
    passed: bool
    shown: Attempt | None
    """The run whose own error or output to show."""
    text: str
    findings: list[Bug] = field(default_factory=list)
    """Without the known ones, the worst first."""
    warnings: list[Finding] = field(default_factory=list)
    was_explored: bool = True
    """False if the fault lies in a plain run, or in a replay that has met nothing."""

    @property
    def timelines(self) -> str:
        """Of the worlds of the run to show."""
        worlds = self.shown.outcome.worlds[:_WORLDS_SHOWN] if self.shown else ()
        return "\n".join(map(with_timelines, worlds))

    def view(self, options: Options) -> Json:
        return {
            "findings": [
                {
                    "code": bug.symptom.code,
                    "id": bug.id,
                    "plan": str(bug.plan),
                    "run": bug.attempt.number,
                    "text": telling.finding(bug, options.replay_option),
                }
                for bug in self.findings
            ],
            "passed": self.passed,
            "plan": str(self.findings[0].plan) if self.findings else None,
            "run": self.shown.number if self.shown else 1,
            "text": self.text,
            "timelines": "" if self.passed else self.timelines,
            "warnings": [each.view() for each in self.warnings],
        }


class Notes:
    """The runs that the summary tells of, although they are no findings."""

    def __init__(self) -> None:
        self.plain: Attempt | None = None
        self.after_fatal: dict[str, Attempt] = {}
        """By the kind of fatal choice, and the kind of thread that it struck."""
        self._warned: dict[str, Attempt] = {}
        """By code, the run with the fewest choices that has the warning."""

    def add(self, attempt: Attempt, trials: Trials) -> None:
        self.plain = self.plain or attempt
        for fired in attempt.trace.fired:
            if fired.choice.kind in FATAL:
                self.after_fatal.setdefault(telling.fatal_choice(fired), attempt)
        for each in () if trials.symptoms(attempt) else _warnings(attempt, trials):
            fewest = self._warned.setdefault(each.code, attempt)
            if len(attempt.trace.fired) < len(fewest.trace.fired):
                self._warned[each.code] = attempt

    def lacks_a_plain_run(self, trials: Trials) -> bool:
        """A result has changed only if two plain runs agree on it."""
        return "changed_result" in self._warned and len(trials.plains) < 2

    def warnings(self, trials: Trials) -> Iterator[tuple[Finding, Attempt]]:
        for code, attempt in sorted(self._warned.items()):
            found = next((each for each in _warnings(attempt, trials) if each.code == code), None)
            if found and not (code == "changed_result" and self.lacks_a_plain_run(trials)):
                yield found, attempt


def conclude(
    reason: Stop, last: Attempt | None, options: Options, trials: Trials, bugs: Bugs, notes: Notes
) -> Result:
    """`last` is the run that has stopped the search, if one has."""
    steady = {bug.symptom for bug in bugs if bug.is_steady}
    distinct = [bug for bug in bugs if bug.is_steady or bug.symptom not in steady]
    findings = [bug for bug in distinct if not bug.is_among(options.ids())]
    shown = findings[0].attempt if findings else last or notes.plain
    parts = [telling.finding(bug, options.replay_option) for bug in findings]
    if last and reason in _NOT_EXPLORED:
        problems = (each.problem for each in trials.symptoms(last) if "\n" in each.problem)
        lines = [_NOT_EXPLORED[reason].format(last.outcome.noun)]
        lines += [line for problem in problems for line in telling.what_followed(problem)]
        if options.is_audit and reason == "no_request":
            lines.append(_OUT_OF_SIGHT)
        if options.is_audit and last.trace.hung:
            has_call = any(each.code == "unanswered_call" for each in last.outcome.conduct.warnings)
            lines += [_WAITS_BY_DESIGN, *([_IMPROVISED] if has_call else [])]
        parts.append("\n".join(lines))
        return Result(False, last, "\n\n".join(parts), findings, was_explored=False)
    if last and reason == "replayed":
        # A quirk shows in almost any run, so it does not make up for a point that is misspelt.
        choices = last.run.plan.choices
        telling_ones = [each for each in choices if each.is_at_a_point] or choices
        is_met = not choices or any(each not in last.unmet for each in telling_ones)
        parts.append(telling.replayed(last, has_failed=bool(findings), is_met=is_met))
        passed, text = is_met and not findings, "\n\n".join(parts)
        warnings = _warnings(last, trials)
        return Result(passed, last, text, findings, warnings, was_explored=is_met)

    warned = list(notes.warnings(trials))
    lines = [
        _totals(reason, trials, len(findings), has_bugs=bool(distinct)),
        *(f"  {telling.title(bug)}" for bug in findings),
        *(() if findings else _covered(trials.coverage, options)),
        *_on_known(options, distinct, is_complete=reason == "done"),
        *_after_fatal_choices(options, notes),
        *(["Warnings, which failed no run:"] if warned else []),
        *(f"  {telling.warned(*each)}" for each in warned),
    ]
    passed, text = not findings and reason == "done", "\n\n".join([*parts, "\n".join(lines)])
    return Result(passed, shown, text, findings, [warning for warning, _ in warned])


def _warnings(attempt: Attempt, trials: Trials) -> list[Finding]:
    outcome, plains = attempt.outcome, trials.plains if attempt.trace.fired else []
    # After a fatal choice, the usual warnings are about a path that no test was written for. An
    # audit has no test at all, and its checks have already said what a choice has made worse.
    is_aside = attempt.trace.was_fatal or (trials.is_audit and attempt.trace.fired)
    recorded = [] if is_aside else outcome.judgement.warnings
    return [*outcome.compared(plains, is_audit=trials.is_audit), *recorded]


def _totals(reason: Stop, trials: Trials, findings: int, *, has_bugs: bool) -> str:
    coverage, runs = trials.coverage, counted(trials.number - (reason == "interrupted"), "run")
    tried = len(coverage.points.keys() & {choice.place for choice in coverage.tried})
    points = f"tried {tried} of the {len(coverage.points)} points seen"
    stopped = {
        "max_findings": "Stopped at the most findings allowed. ",
        "interrupted": "Interrupted. ",
    }
    if findings:
        return f"{stopped.get(reason, '')}{counted(findings, 'finding')} in {runs}:"
    if has_bugs or reason == "interrupted":
        return f"{stopped.get(reason, '')}No new finding in {runs}."
    return f"{runs} passed, and {points}."


def _covered(coverage: Coverage, options: Options) -> Iterator[str]:
    kinds = options.kinds()
    seen = Counter(choice.kind for choice in coverage.reached_by if choice.kind in kinds)
    tried = Counter(choice.kind for choice in coverage.tried if choice in coverage.reached_by)
    whole_runs = {choice.kind for choice in coverage.tried}

    def counts(*areas: str) -> Iterable[str]:
        there = dict.fromkeys(kind for area in areas for kind in KINDS_AT[area])
        return (f"{kind} {tried[kind]}/{seen[kind]}" for kind in there if seen[kind])

    for title, words in {
        "requests": counts("request"),
        "streams": counts("event"),
        "threads": counts("start", "model", "turn", "workflow"),
        "whole runs": (kind for kind in (*QUIRKS, SHUFFLE) if kind in whole_runs),
        "skipped": sorted(map(str, options.skipped())),
    }.items():
        if text := ", ".join(words):
            yield f"  {title}: {text}"


def _on_known(options: Options, bugs: list[Bug], *, is_complete: bool) -> Iterator[str]:
    for each in options.ids():
        if bug := next((bug for bug in bugs if bug.is_among([each])), None):
            yield f"Known, and still there: {telling.title(bug)}"
        elif is_complete:
            yield f"The known finding {each} no longer occurs, in a search of {options.runs} plans."


def _after_fatal_choices(options: Options, notes: Notes) -> Iterator[str]:
    if options.deep and not options.fatal:
        yield f"Without {options.fatal_option}, no fatal choice was made, such as a failed model."
    if notes.plain and notes.after_fatal:
        yield "What the client said after each kind of fatal choice:"
        width = max(map(len, notes.after_fatal))
        for name, attempt in sorted(notes.after_fatal.items(), key=lambda each: "(" in each[0]):
            yield f"  {name:<{width}}  {telling.last_words(attempt, notes.plain)}"
