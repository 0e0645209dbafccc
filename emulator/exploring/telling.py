"""A finding in words, fit to be posted as it is."""

import re
import textwrap
from collections.abc import Iterator

from emulator.base.text import printable, quoted
from emulator.exploring.advice import advice_on, basis_of
from emulator.exploring.bugs import Bug
from emulator.exploring.outcomes import Ending
from emulator.exploring.runs import FiredChoice
from emulator.exploring.trials import Attempt
from emulator.judging.conduct import without_ids_and_times
from emulator.world.diagnosis.findings import Finding
from emulator.world.diagnosis.masking import masked_start

_CHOICES_TOLD, _PROBLEM_LINES, _OUTPUT_LINES, _WIDTH = 5, 4, 2, 160
_EXCEPTION = re.compile(r"(Uncaught )?[\w.]*(Error|Exception)\b")
_ABOUT_FAILURE = re.compile("error|fail|refus|exhaust|terminat|budget|time.{0,2}out", re.I)
_PYTHON_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n(?: .*\n)+(\S.*)", re.M)
_IDS = re.compile(r" \((sthr|sevt)_[^)]*\)| at <improvised>")
_AT_REST = re.compile(r"session \S+ is \w+|\s+\".*\" \(sthr_\w+\) is (idle|terminated)")


def title(bug: Bug) -> str:
    whens = " and ".join(advice_on(cause).when for cause in bug.causes) or "nothing goes wrong"
    return f"{bug.id} {bug.symptom.code}: when {whens}"


def announcement(bug: Bug, replay_option: str) -> str:
    """For the moment at which the bug is found."""
    lines = [what_followed(bug.symptom.problem)[0], *_replay(bug, replay_option)]
    return "\n".join([f"Found {title(bug)}", *(f"  {line}" for line in lines)])


def finding(bug: Bug, replay_option: str) -> str:
    lines = [*_what_happened(bug), *_evidence(bug), *_remedy(bug, replay_option)]
    return "\n".join([f"Finding {title(bug)}", *(f"  {line}" for line in lines)])


def for_report(bug: Bug, replay_option: str) -> str:
    """A page has only the first lines in view, so the fix comes before the evidence."""
    return "\n".join([*_what_happened(bug), *_remedy(bug, replay_option), *_evidence(bug)])


def replayed(attempt: Attempt, *, has_failed: bool, is_met: bool) -> str:
    if has_failed:
        lines = ["The replay failed, as the finding above says."]
    elif is_met:
        lines = ["The replay passed. In it:", *_story(attempt)]
    else:
        lines = ["The replay met none of its points, so it has shown nothing."]
    if unmet := attempt.unmet:
        noun = attempt.outcome.noun
        lines.append(f"The {noun} never met the point of: {', '.join(map(str, unmet))}")
    return "\n".join(lines)


def warned(warning: Finding, attempt: Attempt) -> str:
    plan = min(attempt.as_fired, attempt.as_planned, key=lambda each: len(each.choices))
    where = f"under {plan}" if plan.choices else "in the plain run"
    return f"{warning.code}, {where}: {warning.description}"


def fatal_choice(fired: FiredChoice) -> str:
    whose = {"subagent": " (a child)", "workflow": " (a run's thread)"}.get(fired.subject, "")
    return fired.choice.kind + whose


def last_words(attempt: Attempt, plain: Attempt) -> str:
    """How the client ended, with the last thing that it said which it does not say anyway."""
    ending, usual = attempt.outcome.ending, plain.outcome.ending
    if attempt.trace.hung:
        return "hung"
    if ending.kind == "passed" and any(each.reaction == "waited" for each in attempt.trace.fired):
        return "waited for the turn to end"
    if ending.status is None:
        return f"raised {_line(ending.error)}" if ending.error else ending.kind
    old = {without_ids_and_times(each) for each in _lines(usual.stdout + "\n" + usual.stderr)}
    printed = [*_lines(ending.stdout), *_errors(ending)]
    new = [each for each in printed if without_ids_and_times(each) not in old]
    telling = [each for each in new if _ABOUT_FAILURE.search(each)] or new
    return f"exit {ending.status}: {_line(telling[-1].strip()) if new else '(nothing new)'}"


def _what_happened(bug: Bug) -> Iterator[str]:
    yield "What the service did:"
    yield from _story(bug.attempt)
    if bug.other_kinds:
        yield f"  The same bug shows after: {', '.join(sorted(bug.other_kinds))}"
    yield from what_followed(bug.symptom.problem)


def _evidence(bug: Bug) -> Iterator[str]:
    outcome = bug.attempt.outcome
    if outcome.exchanges:
        yield "Its requests (>) and the events that it was given (<):"
        yield from (f"  {line}" for line in outcome.exchanges)
    if not outcome.trace.hung:  # After a hang, a client's words are only about our own diagnosis.
        yield from _words(outcome.ending)
    if line := outcome.ending.last_request:
        yield f"Its last request came from {_line(line)}"


def _remedy(bug: Bug, replay_option: str) -> Iterator[str]:
    if fixes := dict.fromkeys(advice_on(cause, bug.symptom.code).fix for cause in bug.causes):
        yield from textwrap.wrap(f"Fix: {' '.join(fixes)}", 98, subsequent_indent="  ")
    yield from _replay(bug, replay_option)


def _story(attempt: Attempt) -> list[str]:
    fired = attempt.trace.fired
    stories = [f"{each.story} ({basis_of(each.choice.kind)})" for each in fired[:_CHOICES_TOLD]]
    stories += [f"and {len(fired) - _CHOICES_TOLD} more"] if len(fired) > _CHOICES_TOLD else []
    return [f"  - {each}" for each in [*stories, *attempt.trace.asides] or ["nothing went wrong"]]


def what_followed(problem: str) -> list[str]:
    headline, *details = problem.split("\n")
    # Of a hang's diagnosis, only the lines that say what is wrong.
    details = [_IDS.sub("", each).strip() for each in details if not _AT_REST.fullmatch(each)]
    return [f"Then {headline}.", *(f"  {each}" for each in details[:_PROBLEM_LINES])]


def _replay(bug: Bug, replay_option: str) -> list[str]:
    return [f"Replay it with: {replay_option}{bug.plan}"] if bug.plan.choices else []


def _words(ending: Ending) -> Iterator[str]:
    if ending.error:
        yield f"It raised {_line(ending.error)}"
    if ending.is_captured:
        # A Python exception's message may have several lines, of which the first says most.
        raised = _PYTHON_TRACEBACK.findall("\n".join(_lines(ending.stderr)))
        errors = dict.fromkeys([*raised[-1:], *_errors(ending)[-1:]])
        printed = [*_lines(ending.stdout)[-_OUTPUT_LINES:], *errors]
        yield f"It exited with {ending.status}, and printed {'last:' if printed else 'nothing.'}"
        yield from (f"  | {_line(each)}" for each in printed)


def _errors(ending: Ending) -> list[str]:
    """Node follows an exception with its stack and its own version."""
    lines = _lines(ending.stderr)
    is_node = bool(lines) and lines[-1].startswith("Node.js v")
    return ([each for each in lines if _EXCEPTION.match(each)] or lines) if is_node else lines


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if any(map(str.isalnum, line))]


def _line(text: str) -> str:
    return printable(quoted(masked_start(text).partition("\n")[0], _WIDTH)[1:-1])
