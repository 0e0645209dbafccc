"""The tasks that the primary gives its children, and waiting for their reports.

The service's delegation tools leave no call or result on any stream, and neither do these.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import calls, reports, roster, routing, spans, status, turns
from emulator.engine.calls import CallTools
from emulator.engine.players import Action, Member, Player
from emulator.engine.reports import Tell
from emulator.engine.state import Outgoing, Session, TaskMessage, Thread, ThreadKind, Turn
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
class Together(Action):
    """One reply of the model that holds them all."""

    actions: list[CallTools | Delegate | FollowUp | Tell]


class _Errand(NamedTuple):
    """An assignment for one thread, checked and ready to be sent."""

    assignment: Assignment
    member: Member
    agent: Json
    player: Player
    """For the new thread, if there is no `thread` or it has ended."""
    thread: Thread | None = None


@turns.perform.register
def _send_messages(action: Delegate | FollowUp | Tell, thread: Thread, turn: Turn) -> None:
    _reply(Together([action]), thread, turn)


@turns.perform.register
def _reply(reply: Together, thread: Thread, turn: Turn) -> None:
    # Whatever can fail comes first, so that a scenario error leaves no reply half made.
    errands = [each for action in reply.actions for each in _errands(action, thread, turn)]
    told = [
        (reports.task_of(thread, turn), each.text)
        for each in reply.actions
        if isinstance(each, Tell)
    ]
    if uses := [use for each in reply.actions if isinstance(each, CallTools) for use in each.uses]:
        calls.write(thread, turn, uses)
    for task, text in told:
        reports.write(thread, turn, task, TaskResult(Ending.REPORTED, text))
    tasks = [(errand, _write_task(thread, turn, errand)) for errand in errands]
    wait(thread, turn, [task for errand, task in tasks if errand.assignment.wait])
    spans.end(thread)


@turns.perform.register
def _await(action: Await, thread: Thread, turn: Turn) -> None:
    roster.check_is_primary(thread, turn.moves.where)
    if action.names is None:
        tasks = [*thread.session.open_tasks, *turn.seen.delegations.own]
    else:
        tasks = [task for name in action.names for task in _tasks_named(turn, name)]
    spans.end(thread)
    wait(thread, turn, tasks)


def wait(thread: Thread, turn: Turn, tasks: list[Task]) -> None:
    for task in tasks:
        task.expect()
    turn.awaiting = [task for task in tasks if task.result is None]
    if turn.awaiting:
        turns.set_aside(thread, turn)


def _errands(action: Action, thread: Thread, turn: Turn) -> Iterator[_Errand]:
    if not isinstance(action, Delegate | FollowUp):
        return
    roster.check_is_primary(thread, turn.moves.where)
    session = thread.session
    for each in action.assignments:
        if isinstance(action, Delegate):
            agent = roster.agent_for(session, each.member, "subagents")
            for _ in range(each.member.copies or 1):
                player = roster.player_for(session, each.member, agent)
                yield _Errand(each, each.member, agent, player)
        else:
            for child in _addressees(thread, each.member):
                member = replace(each.member, role=child.role, alias=child.alias)
                player = roster.player_for(session, member, child.agent)
                yield _Errand(each, member, child.agent, player, child)


def _write_task(primary: Thread, turn: Turn, errand: _Errand) -> Task:
    spans.write(primary, errand.assignment.text)
    task = Task(errand.assignment.member.name, errand.member.role)
    turn.seen.delegations.add(task, replacing=errand.thread.id if errand.thread else None)
    turns.post(primary, Outgoing(task, partial(_send_task, primary, task, errand)))
    turns.owe_request(primary)
    return task


def _send_task(primary: Thread, task: Task, errand: _Errand) -> None:
    child, text = errand.thread, errand.assignment.text
    if child is None or child.status == "terminated":
        child = _spawn(primary.session, errand)
    if child is None:
        task.close(STOPPED)
        return
    task.assign(child.id)
    turns.open_task(primary.session, task)
    routing.log_sent(primary, child, text)
    turns.deliver(child, TaskMessage(primary, text, task))
    status.wake_for_message(child)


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
        f"no thread was made for {quoted(asked.name)}: the session has "
        f"{MAX_CHILDREN} children, and idle ones count until they are archived",
        session.primary,
        asked.where,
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
