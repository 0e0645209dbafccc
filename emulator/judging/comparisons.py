"""The checks that need no assertion. Each compares a run's conduct with that of a plain run.

A check yields what it objects to, each under a key. An objection stands if it holds against every
plain run, and if the plain runs don't raise it against each other: a tool that returns the time
then gets its client no finding.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from emulator.base.text import counted, quoted
from emulator.judging import printing
from emulator.judging.conduct import Conduct
from emulator.world.diagnosis.findings import Finding, warning
from emulator.world.diagnosis.masking import masked

Objections = Iterator[tuple[Hashable, Finding]]
Check = Callable[[Conduct, Conduct], Objections]


def compare(run: Conduct, plains: Sequence[Conduct], checks: Sequence[Check]) -> list[Finding]:
    """At most one finding for each check."""
    found = []
    for check in checks if plains else ():
        first, *others = (dict(check(plain, run)) for plain in plains)
        unsteady = {key for pair in permutations(plains, 2) for key, _ in check(*pair)}
        standing = (k for k in first if k not in unsteady and all(k in each for each in others))
        found += [first[key] for key in standing][:1]
    return found


def missed_answer(plain: Conduct, run: Conduct) -> Objections:
    """By the shape of the sessions, since what agents say may depend on the order of reports."""

    def answered(conduct: Conduct) -> int:
        return sum(each.is_complete and each.was_given_last_message for each in conduct.sessions)

    def ended(conduct: Conduct) -> int:
        return sum(each.was_given_ending for each in conduct.sessions)

    answers = (each.last_message for each in plain.sessions if each.was_given_last_message)
    missed = next((text for text in answers if text and text not in run.given), None)
    session_id = run.sessions[-1].id if run.sessions else None
    if missed and answered(run) < answered(plain):
        problem = f"the client ended well, but was never given the last message, {_shown(missed)}"
        yield None, warning("missed_answer", problem, session_id)
    # Without a cut, a client that stops at the last message has chosen to.
    elif run.was_cut and ended(run) < ended(plain):
        problem = "the client ended well, but was never told how the turn ended"
        yield None, warning("missed_answer", problem, session_id)


def lost_output(plain: Conduct, run: Conduct) -> Objections:
    for line, before, now in printing.differences(plain, run):
        problem = (
            f"the client printed {_shown(line)} {_times(now)}, and the plain run {_times(before)}"
        )
        yield (
            line,
            warning("lost_output", problem if now else f"the client never printed {_shown(line)}"),
        )
    for line, usual, other in printing.misattributions(plain, run):
        problem = f"the client printed {_shown(line)} under {quoted(other)}, not {quoted(usual)}"
        yield line, warning("lost_output", problem)


def ignored_failure(plain: Conduct, run: Conduct) -> Objections:
    has_tried_anew = len(run.sessions) > len(plain.sessions) and not run.sessions[-1].failure
    has_failed_before = any(each.failure for each in plain.sessions)
    answers = {each.last_message for each in plain.sessions} - {None}
    for each in () if has_tried_anew or has_failed_before else run.sessions:
        # A child may use up the budget when the primary already has its whole answer.
        has_answer = each.was_given_last_message and each.last_message in answers
        if each.failure and not has_answer:
            problem = f"the client exited with 0, although the turn {each.failure}"
            yield None, warning("ignored_failure", problem, each.id)


def changed_result(plain: Conduct, run: Conduct) -> Objections:
    """Only as far as the calls came in one order, since a tool may count them."""
    for index, (before, now) in enumerate(zip(plain.answers, run.answers, strict=False)):
        if before.call != now.call:
            return
        if other := min(now.results - before.results, default=None):
            problem = (
                f"the client answered the call to {quoted(now.tool)} with {_shown(other)} in "
                f"place of {_shown(min(before.results))}, so the tool probably ran twice"
            )
            yield index, warning("changed_result", problem, now.session_id)


def leaked_session(plain: Conduct, run: Conduct) -> Objections:
    left = [each for each in run.sessions if not each.is_cleaned_up]
    left_before = sum(not each.is_cleaned_up for each in plain.sessions)
    if len(left) > left_before and left_before < len(plain.sessions):
        problem = "the client left a session behind, which it archives or deletes in the plain run"
        yield None, warning("leaked_session", problem, left[-1].id)


def duplicate_message(plain: Conduct, run: Conduct) -> Objections:
    """Whether the SDK has sent it again, or the client's own loop."""
    for _, retried in _new_warning("duplicate_message", plain, run):
        problem = "the SDK sent the message a second time, although it had arrived"
        yield None, replace(retried, problem=problem)
    for text, count in run.messages_sent.items():
        if count > plain.messages_sent[text] > 0:
            problem = f"the agent got the message {_shown(text)} {_times(count)}"
            yield None, warning("duplicate_message", problem)


def left_running(plain: Conduct, run: Conduct) -> Objections:
    return _new_warning("left_running", plain, run)


def unanswered_call(plain: Conduct, run: Conduct) -> Objections:
    return _new_warning("unanswered_call", plain, run)


def _new_warning(code: str, plain: Conduct, run: Conduct) -> Objections:
    if all(each.code != code for each in plain.warnings):
        yield from ((None, each) for each in run.warnings if each.code == code)


def _shown(text: str) -> str:
    return quoted(masked(text), 60)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or counted(count, "time")
