"""The steps between threads: `delegate`, `follow_up`, `await` and `report`.

The service's delegation tools leave no call or result on any stream, and neither do these.
"""

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine import routing, spans, status, turns
from emulator.engine.state import Session, Task, Thread, Turn
from emulator.scenario.model import SELF
from emulator.scenario.steps import Assignment, Await, Delegate, FollowUp, Report

MAX_CHILDREN = 25

# What to send, and to which thread; to a new one of that agent, if none.
_Planned = tuple[Assignment, str, Thread | None, Json]


def delegate(thread: Thread, turn: Turn, step: Delegate) -> None:
    _check_is_primary(thread, step.where)
    plan: list[_Planned] = []
    for assignment in step.assignments:
        text = assignment.task.text(turns.lookup(thread, turn))
        agent = _roster_member(thread.session, assignment.agent, assignment.where)
        plan += [(assignment, text, None, agent)] * (assignment.copies or 1)
    _carry_out(thread, turn, plan)


def follow_up(thread: Thread, turn: Turn, step: FollowUp) -> None:
    _check_is_primary(thread, step.where)
    plan: list[_Planned] = []
    for assignment in step.assignments:
        text = assignment.task.text(turns.lookup(thread, turn))
        for child in _addressees(thread, assignment):
            # The coordinator cannot reach an archived thread, and spawns another in its place.
            plan.append((assignment, text, child, child.agent))
    _carry_out(thread, turn, plan)


def await_reports(thread: Thread, turn: Turn, step: Await) -> None:
    _check_is_primary(thread, step.where)
    if step.names is None:
        tasks = [*thread.session.open_tasks, *_remembered(turn.delegated)]
    else:
        tasks = [task for name in step.names for task in _tasks_named(thread, turn, name)]
    spans.end(thread)
    _wait(thread, turn, tasks)


def report(thread: Thread, turn: Turn, step: Report) -> None:
    if turn.task is None:
        message = f'{quoted(thread.name)} is the primary, with nobody to report to; use "say"'
        raise ScenarioError.at(step.where, message)
    send_report(thread, turn.task, step.report.text(turns.lookup(thread, turn)))


def send_report(child: Thread, task: Task, text: str) -> None:
    spans.write(child, text)
    spans.end(child)
    child.turns.popleft()
    routing.send_message(child, child.session.primary, text, task)
    status.wake_for_message(child.session.primary)


def _carry_out(thread: Thread, turn: Turn, plan: list[_Planned]) -> None:
    for _, text, _, _ in plan:
        spans.write(thread, text)
    spans.end(thread)
    thread.owes_request = True
    awaited = []
    for assignment, text, previous, agent in plan:
        role, alias = (
            (previous.role, previous.alias) if previous else (assignment.agent, assignment.alias)
        )
        child = previous
        if child is None or child.status == "terminated":
            child = _spawn(thread.session, agent, role, alias, assignment.where)
        task = Task(assignment.name, role, child, report=None if child else "")
        for remembered in (turn.delegated, thread.delegated):
            _remember(remembered, task, replacing=previous)
        if child:
            thread.session.open_tasks.append(task)
            routing.send_message(thread, child, text, task)
            status.wake_for_message(child)
        if assignment.wait:
            awaited.append(task)
    _wait(thread, turn, awaited)


def _spawn(
    session: Session, agent: Json, role: str, alias: str | None, where: Where
) -> Thread | None:
    if sum(child.status != "terminated" for child in session.children) >= MAX_CHILDREN:
        session.warn(
            "thread_limit",
            f"{where}: no thread was made for {quoted(alias or role)}: the session has "
            f"{MAX_CHILDREN} children, and idle ones count until they are archived",
        )
        return None
    entries = session.scenario.document.agents
    is_copy = agent["id"] == session.agent["id"]
    entry = entries.get(alias or "") or session.scenario.entry(SELF if is_copy else role)
    assert entry is not None
    child = Thread(
        session.ids.new("sthr"), session, agent, entry, session.clock.stamp(), role, alias
    )
    session.threads[child.id] = child
    created = {
        "type": "session.thread_created",
        "agent_name": agent["name"],
        "session_thread_id": child.id,
        "workflow_run_id": None,
    }
    routing.publish(session.primary, created)
    return child


def _wait(thread: Thread, turn: Turn, tasks: list[Task]) -> None:
    for task in tasks:
        task.awaited = True
    turn.awaiting = [task for task in tasks if task.report is None]
    if turn.awaiting:
        turns.set_aside(thread)


def _remember(delegated: dict[str, list[Task]], task: Task, replacing: Thread | None) -> None:
    """A name stands for its latest tasks, and for earlier ones that nobody has waited for."""
    earlier = delegated.get(task.name, ())
    kept = [
        each for each in earlier if not each.awaited and not (replacing and each.child is replacing)
    ]
    delegated[task.name] = [*kept, task]


def _remembered(delegated: dict[str, list[Task]]) -> list[Task]:
    return [task for tasks in delegated.values() for task in tasks]


def _tasks_named(thread: Thread, turn: Turn, name: str) -> list[Task]:
    for delegated in (turn.delegated, thread.delegated):
        if tasks := [task for task in _remembered(delegated) if name in (task.name, task.role)]:
            return tasks
    raise ScenarioError.at(turn.where, f"nothing has been delegated to {quoted(name)} yet")


def _addressees(thread: Thread, assignment: Assignment) -> list[Thread]:
    name, children = assignment.name, thread.session.children
    if aliased := [child for child in children if child.alias == name]:
        # An alias names all the copies that it was last given to.
        latest = len(thread.delegated[name])
        return aliased[-(assignment.copies or latest) :]
    if of_agent := [child for child in children if child.role == name]:
        return of_agent[-(assignment.copies or 1) :]
    raise ScenarioError.at(assignment.where, f"there is no thread {quoted(name)} to follow up with")


def _roster_member(session: Session, role: str, where: Where) -> Json:
    roster = session.agent["multiagent"]
    coordinator = quoted(session.agent["name"])
    if roster is None:
        message = f'{coordinator} cannot delegate: the client created it without "multiagent"'
        raise ScenarioError.at(where, message)
    members = {
        SELF if member["id"] == session.agent["id"] else canonical(member["name"]): member
        for member in reversed(roster["agents"])
    }
    if member := members.get(session.scenario.agent_name(role)):
        return dict(member)
    problem = f"{quoted(role)} is not in the roster of {coordinator}"
    if role == SELF:
        raise ScenarioError.at(where, f'{problem}; copies need the entry {{"type": "self"}}')
    raise ScenarioError.at(where, f"{problem}; {suggest(role, members)}")


def _check_is_primary(thread: Thread, where: Where) -> None:
    if not thread.is_primary:
        message = f"{quoted(thread.name)} runs as a child here, and only the primary can delegate"
        raise ScenarioError.at(where, message)
