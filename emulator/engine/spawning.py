"""New threads: which agent a script's name stands for, and creating its thread."""

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine import routing
from emulator.engine.state import Run, Session, Thread
from emulator.scenario.model import SELF, Entry
from emulator.scenario.steps import Assignment
from emulator.schema import multiagent

_INHERITED_INLINE = ("execution_identity", "mcp_servers", "model", "skills", "tools")


def check_is_primary(thread: Thread, where: Where, action: str = "delegate") -> None:
    if not thread.is_primary:
        message = f"{quoted(thread.name)} runs as a child here, and only the primary can {action}"
        raise ScenarioError.at(where, message)


def check_enabled(session: Session, use: multiagent.Use, where: Where) -> None:
    roster = session.agent["multiagent"]
    if multiagent.is_enabled(roster, use):
        return
    if roster is None:
        cause = 'the client created it without "multiagent"'
    elif roster["type"] == "coordinator":
        cause = "multiagent.workflows needs the type multiagent_20261001, not coordinator"
    else:
        cause = f"multiagent.{use} is disabled"
    action = "delegate" if use == "subagents" else "start workflows"
    raise ScenarioError.at(where, f"{quoted(session.agent['name'])} cannot {action}: {cause}")


def agent_for(session: Session, assignment: Assignment, use: multiagent.Use) -> Json:
    check_enabled(session, use, assignment.where)
    owner, role, where = session.agent, assignment.agent, assignment.where
    roster, coordinator = owner["multiagent"], quoted(owner["name"])
    if assignment.inline:
        if not multiagent.allows_inline(roster, use):
            needs = f"multiagent_20261001 with {use}.inline_agents enabled"
            raise ScenarioError.at(
                where, f"{coordinator} cannot define an agent: that needs {needs}"
            )
        inherited = {key: owner[key] for key in _INHERITED_INLINE}
        return inherited | {"type": "inline", "name": role, "description": None, "system": None}

    members = {
        SELF if member["id"] == owner["id"] else canonical(member["name"]): member
        for member in reversed(multiagent.members_for(roster, use))
    }
    name = session.scenario.agent_name(role)
    if member := members.get(name) or (name == canonical(owner["name"]) and members.get(SELF)):
        return member
    listing = "roster" if roster["type"] == "coordinator" else f"{use}.predefined_agents"
    advice = 'copies need the entry {"type": "self"}' if role == SELF else suggest(role, members)
    raise ScenarioError.at(
        where, f"{quoted(role)} is not in the {listing} of {coordinator}; {advice}"
    )


def entry_for(session: Session, agent: Json, role: str, alias: str | None) -> Entry:
    scenario = session.scenario
    key = SELF if agent.get("id") == session.agent["id"] else role
    entry = scenario.document.agents.get(alias or "") or scenario.entry(key)
    if entry is None:
        where = session.primary.entry.where
        raise ScenarioError.at(where, f'copies of the coordinator need an entry "{SELF}"')
    return entry


def spawn(
    session: Session,
    agent: Json,
    entry: Entry,
    role: str,
    alias: str | None,
    run: Run | None = None,
) -> Thread:
    thread_id, now = session.ids.new("sthr"), session.clock.stamp()
    child = session.threads[thread_id] = Thread(
        thread_id, session, agent, entry, now, role, alias, run
    )
    created = {
        "type": "session.thread_created",
        "agent_name": agent["name"],
        "session_thread_id": thread_id,
        "workflow_run_id": run and run.id,
    }
    routing.publish(session.primary, created)
    return child
