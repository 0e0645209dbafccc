"""The steps between threads: `delegate`, `follow_up`, `await` and `report`.

The service's delegation tools leave no call or result on any stream, and neither do these.
"""

from typing import NamedTuple

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import advisor, routing, spans, spawning, status, turns
from emulator.engine.state import Session, Task, Thread, Turn
from emulator.scenario.model import Entry
from emulator.scenario.steps import Assignment, Await, Delegate, FollowUp, Report

MAX_CHILDREN = 25


class _Errand(NamedTuple):
    assignment: Assignment
    text: str
    agent: Json
    entry: Entry
    role: str
    alias: str | None
    thread: Thread | None = None
    """Without one, or if it has ended, a new thread is spawned."""


def delegate(thread: Thread, turn: Turn, step: Delegate) -> None:
    spawning.check_is_primary(thread, step.where)
    session, errands = thread.session, list[_Errand]()
    for each in step.assignments:
        text = each.task.text(turns.lookup(thread, turn))
        agent = spawning.agent_for(session, each, "subagents")
        entry = spawning.entry_for(session, agent, each.agent, each.alias)
        errands += [_Errand(each, text, agent, entry, each.agent, each.alias)] * (each.copies or 1)
    _carry_out(thread, turn, errands)


def follow_up(thread: Thread, turn: Turn, step: FollowUp) -> None:
    spawning.check_is_primary(thread, step.where)
    errands = []
    for each in step.assignments:
        text = each.task.text(turns.lookup(thread, turn))
        for child in _addressees(thread, each):
            errands.append(
                _Errand(each, text, child.agent, child.entry, child.role, child.alias, child)
            )
    _carry_out(thread, turn, errands)


def await_reports(thread: Thread, turn: Turn, step: Await) -> None:
    spawning.check_is_primary(thread, step.where)
    if step.names is None:
        tasks = [*thread.session.open_tasks, *_remembered(turn.delegated)]
    else:
        tasks = [task for name in step.names for task in _tasks_named(thread, turn, name)]
    spans.end(thread)
    wait(thread, turn, tasks)


def report(thread: Thread, turn: Turn, step: Report) -> None:
    if turn.task is None:
        message = f'{quoted(thread.name)} is the primary, with nobody to report to; use "say"'
        raise ScenarioError.at(step.where, message)
    send_report(thread, turn.task, step.report.text(turns.lookup(thread, turn)))


def send_report(child: Thread, task: Task, text: str) -> None:
    spans.write(child, text)
    spans.end(child)
    child.turns.popleft()
    if child.run:  # It returns its value to the run's program, which no stream shows.
        task.report = text
        return
    routing.send_message(child, child.session.primary, text, task)
    advisor.release(child)
    status.wake_for_message(child.session.primary)


def wait(thread: Thread, turn: Turn, tasks: list[Task]) -> None:
    for task in tasks:
        task.awaited = True
    turn.awaiting = [task for task in tasks if task.report is None]
    if turn.awaiting:
        turns.set_aside(thread)


def remember(thread: Thread, turn: Turn, task: Task, replacing: Thread | None = None) -> None:
    """A name stands for its latest tasks, and for earlier ones that nobody has waited for."""
    for delegated in (turn.delegated, thread.delegated):
        tasks = delegated.setdefault(task.name, [])
        tasks[:] = [t for t in tasks if not t.awaited and not (replacing and t.child is replacing)]
        tasks.append(task)


def _carry_out(thread: Thread, turn: Turn, errands: list[_Errand]) -> None:
    for errand in errands:
        spans.write(thread, errand.text)
    spans.end(thread)
    thread.owes_request = True
    awaited = []
    for errand in errands:
        child = errand.thread
        if child is None or child.status == "terminated":
            child = _spawn(thread.session, errand)
        task = Task(errand.assignment.name, errand.role, child, report=None if child else "")
        remember(thread, turn, task, replacing=errand.thread)
        if child:
            thread.session.open_tasks.append(task)
            routing.send_message(thread, child, errand.text, task)
            status.wake_for_message(child)
        if errand.assignment.wait:
            awaited.append(task)
    wait(thread, turn, awaited)


def _subagents(session: Session) -> list[Thread]:
    """Advisors' and runs' threads take no follow-up, and do not count towards the limit."""
    return [child for child in session.children if child.on_end is None]


def _spawn(session: Session, errand: _Errand) -> Thread | None:
    if sum(child.status != "terminated" for child in _subagents(session)) < MAX_CHILDREN:
        return spawning.spawn(session, errand.agent, errand.entry, errand.role, errand.alias)
    session.warn(
        "thread_limit",
        f"{errand.assignment.where}: no thread was made for {quoted(errand.assignment.name)}: the "
        f"session has {MAX_CHILDREN} children, and idle ones count until they are archived",
    )
    return None


def _remembered(delegated: dict[str, list[Task]]) -> list[Task]:
    return [task for tasks in delegated.values() for task in tasks]


def _tasks_named(thread: Thread, turn: Turn, name: str) -> list[Task]:
    for delegated in (turn.delegated, thread.delegated):
        if tasks := [task for task in _remembered(delegated) if name in (task.name, task.role)]:
            return tasks
    raise ScenarioError.at(turn.where, f"nothing has been delegated to {quoted(name)} yet")


def _addressees(thread: Thread, assignment: Assignment) -> list[Thread]:
    name, children = assignment.name, _subagents(thread.session)
    if aliased := [child for child in children if child.alias == name]:
        # An alias names all the copies that it was last given to.
        latest = len(thread.delegated.get(name, aliased))
        return aliased[-(assignment.copies or latest) :]
    if of_agent := [child for child in children if child.role == name]:
        return of_agent[-(assignment.copies or 1) :]
    raise ScenarioError.at(assignment.where, f"there is no thread {quoted(name)} to follow up with")
