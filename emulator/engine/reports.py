"""How a child answers its task: with a report, with silence, or by failing."""

from dataclasses import dataclass
from functools import partial

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.engine import routing, spans, status, turns
from emulator.engine.players import Action
from emulator.engine.state import Outgoing, ReportMessage, Thread, ThreadKind, Turn
from emulator.engine.tasks import Ending, Task, TaskResult


@dataclass(frozen=True)
class Report(Action):
    """A child's last word on its task. With no text, the service says that the child was silent."""

    text: str


@dataclass(frozen=True)
class Tell(Action):
    """A report after which the child goes on."""

    text: str


@turns.perform.register
def _report(action: Report, thread: Thread, turn: Turn) -> None:
    task, result = task_of(thread, turn), TaskResult(Ending.REPORTED, action.text)
    if not action.text:
        notice = f"[child {thread.id} completed but produced no text output]"
        result = TaskResult(Ending.SILENT, notice if thread.kind is ThreadKind.SUBAGENT else "")
    write(thread, turn, task, result)
    turns.end(thread, turn)
    spans.end(thread)


def end_turn(thread: Thread, turn: Turn) -> None:
    if turn.task and not turn.has_answered:
        _report(Report("Done." if turn.last_said is None else turn.last_said), thread, turn)
    else:
        turns.end(thread, turn)


def report_failure(child: Thread, problem: str) -> None:
    """The service tells the coordinator itself, so the child's history has no message."""
    turn = next(iter(child.agenda.turns), None)
    if turn:
        turn.has_answered = True
    notice = TaskResult(Ending.FAILED, f"[child {child.id} failed: {problem}]")
    _deliver(child, turn.task if turn else None, notice)


def task_of(thread: Thread, turn: Turn) -> Task:
    if turn.task is None:
        message = f'{quoted(thread.name)} is the primary, with nobody to report to; use "say"'
        raise ScenarioError.at(turn.moves.where, message)
    return turn.task


def write(child: Thread, turn: Turn, task: Task, result: TaskResult) -> None:
    turn.has_answered = True
    if result.ending is Ending.REPORTED:
        spans.write(child, result.text)
    if child.kind is ThreadKind.WORKFLOW:  # It returns to the run's program, which no stream shows.
        task.close(result)
    else:
        turns.post(child, Outgoing(task, partial(_send, child, task, result)))


def _send(child: Thread, task: Task, result: TaskResult) -> None:
    routing.log_sent(child, child.session.primary, result.text)
    _deliver(child, task, result)
    if child.kind is not ThreadKind.SUBAGENT:
        return
    if result.ending is Ending.REPORTED:  # To its model, a report is a call like any other.
        turns.owe_request_after_report(child)
    elif not child.has_work:  # It idles before the coordinator wakes.
        status.rest(child)


def _deliver(child: Thread, task: Task | None, result: TaskResult) -> None:
    primary = child.session.primary
    turns.deliver(primary, ReportMessage(child, task, result, routing.unread(child, result.text)))
    status.wake_for_message(primary)
