"""Tasks and reports between the primary and its children.

The service's delegation tools leave no call or result on any stream, and neither do these.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import roster, routing, spans, status, turns
from emulator.engine.players import Action, Member, Player
from emulator.engine.state import ReportMessage, Session, TaskMessage, Thread, ThreadKind, Turn
from emulator.engine.tasks import STOPPED, Ending, Task, TaskResult

MAX_CHILDREN = 25


@dataclass(frozen=True)
class Assignment:
    member: Member
    text: str
    wait: bool = True


@dataclass(frozen=True)
class Delegate(Action):
    """A new thread for each."""

    assignments: list[Assignment]


@dataclass(frozen=True)
class FollowUp(Action):
    """A message to threads that exist. One that has been archived is replaced."""

    assignments: list[Assignment]


@dataclass(frozen=True)
class Await(Action):
    names: list[str] | None
    """None is all that is under way."""


@dataclass(frozen=True)
class Report(Action):
    text: str


class _Errand(NamedTuple):
    """An assignment for one thread, checked and ready to be sent."""

    assignment: Assignment
    member: Member
    agent: Json
    player: Player
    """For the new thread, if there is no `thread` or it has ended."""
    thread: Thread | None = None


@turns.perform.register
def _delegate(action: Delegate, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where)
    session, errands = thread.session, []
    for each in action.assignments:
        agent = roster.agent_for(session, each.member, "subagents")
        for _ in range(each.member.copies or 1):
            player = roster.player_for(session, each.member, agent)
            errands.append(_Errand(each, each.member, agent, player))
    _carry_out(thread, turn, errands)


@turns.perform.register
def _follow_up(action: FollowUp, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where)
    errands = []
    for each in action.assignments:
        for child in _addressees(thread, each.member):
            member = replace(each.member, role=child.role, alias=child.alias)
            player = roster.player_for(thread.session, member, child.agent)
            errands.append(_Errand(each, member, child.agent, player, child))
    _carry_out(thread, turn, errands)


@turns.perform.register
def _await(action: Await, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where)
    if action.names is None:
        tasks = [*thread.session.open_tasks, *turn.seen.delegations.own]
    else:
        tasks = [task for name in action.names for task in _tasks_named(turn, name)]
    spans.end(thread)
    wait(thread, turn, tasks)


@turns.perform.register
def _report(action: Report, thread: Thread, turn: Turn) -> None:
    if turn.task is None:
        message = f'{quoted(thread.name)} is the primary, with nobody to report to; use "say"'
        raise ScenarioError.at(turn.moves.where, message)
    _send_report(thread, turn, turn.task, action.text)


def end_turn(thread: Thread, turn: Turn) -> None:
    if turn.task:
        _send_report(thread, turn, turn.task, turn.last_said or "Done.")
    else:
        turns.end(thread, turn)


def wait(thread: Thread, turn: Turn, tasks: list[Task]) -> None:
    for task in tasks:
        task.expect()
    turn.awaiting = [task for task in tasks if task.result is None]
    if turn.awaiting:
        turns.set_aside(thread)


def _send_report(child: Thread, turn: Turn, task: Task, text: str) -> None:
    primary = child.session.primary
    result = TaskResult(Ending.REPORTED if text else Ending.SILENT, text)
    spans.write(child, text)
    spans.end(child)
    turns.end(child, turn)
    if child.kind is ThreadKind.WORKFLOW:  # It returns to the run's program, which no stream shows.
        task.close(result)
        return
    routing.log_sent(child, primary, text)
    turns.deliver(primary, ReportMessage(child, task, result))
    status.wake_for_message(primary)


def _carry_out(thread: Thread, turn: Turn, errands: list[_Errand]) -> None:
    for errand in errands:
        spans.write(thread, errand.assignment.text)
    spans.end(thread)
    turns.owe_request(thread)
    tasks = [(errand, _send_task(thread, turn, errand)) for errand in errands]
    wait(thread, turn, [task for errand, task in tasks if errand.assignment.wait])


def _send_task(primary: Thread, turn: Turn, errand: _Errand) -> Task:
    child, text = errand.thread, errand.assignment.text
    if child is None or child.status == "terminated":
        child = _spawn(primary.session, errand)
    task = Task(errand.assignment.member.name, errand.member.role, child.id if child else None)
    turn.seen.delegations.add(task, replacing=errand.thread.id if errand.thread else None)
    if child is None:
        task.close(STOPPED)
        return task
    turns.open_task(primary.session, task)
    routing.log_sent(primary, child, text)
    turns.deliver(child, TaskMessage(primary, text, task))
    status.wake_for_message(child)
    return task


def _subagents(session: Session) -> list[Thread]:
    return [child for child in session.children if child.kind is ThreadKind.SUBAGENT]


def _spawn(session: Session, errand: _Errand) -> Thread | None:
    if sum(child.status != "terminated" for child in _subagents(session)) < MAX_CHILDREN:
        role, alias = errand.member.role, errand.member.alias
        kind = ThreadKind.SUBAGENT
        return roster.add(
            Thread(session, kind, errand.agent, errand.player, role=role, alias=alias)
        )
    asked = errand.assignment.member
    session.warn(
        "thread_limit",
        f"{asked.where}: no thread was made for {quoted(asked.name)}: the session has "
        f"{MAX_CHILDREN} children, and idle ones count until they are archived",
    )
    return None


def _tasks_named(turn: Turn, name: str) -> list[Task]:
    if tasks := turn.seen.delegations.by_name_or_role(name):
        return tasks
    raise ScenarioError.at(turn.moves.where, f"nothing has been delegated to {quoted(name)} yet")


def _addressees(primary: Thread, member: Member) -> list[Thread]:
    name, children = member.name, _subagents(primary.session)
    if aliased := [child for child in children if child.alias == name]:
        # An alias names all the copies that it was last given to.
        latest = len(primary.agenda.delegations.named(name) or aliased)
        return aliased[-(member.copies or latest) :]
    if of_agent := [child for child in children if child.role == name]:
        return of_agent[-(member.copies or 1) :]
    raise ScenarioError.at(member.where, f"there is no thread {quoted(name)} to follow up with")
