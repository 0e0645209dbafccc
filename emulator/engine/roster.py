"""New threads: which agent a player's name for it stands for, and creating its thread."""

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine import routing
from emulator.engine.players import Member, Player
from emulator.engine.state import Session, Thread
from emulator.schema import multiagent

SELF = "self"
"""The role of the coordinator's copies."""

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
        cause = 'it was configured without "multiagent"'
    elif roster["type"] == "coordinator":
        cause = "multiagent.workflows needs the type multiagent_20261001, not coordinator"
    else:
        cause = f"multiagent.{use} is disabled"
    action = "delegate" if use == "subagents" else "start workflows"
    raise ScenarioError.at(where, f"{quoted(session.agent['name'])} cannot {action}: {cause}")


def agent_for(session: Session, wanted: Member, use: multiagent.Use) -> Json:
    check_enabled(session, use, wanted.where)
    owner, role, where = session.agent, wanted.role, wanted.where
    roster, coordinator = owner["multiagent"], quoted(owner["name"])
    if wanted.inline:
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
    name = session.cast.agent_name(role)
    if member := members.get(name) or (name == canonical(owner["name"]) and members.get(SELF)):
        return member
    listing = "roster" if roster["type"] == "coordinator" else f"{use}.predefined_agents"
    advice = 'copies need the entry {"type": "self"}' if role == SELF else suggest(role, members)
    raise ScenarioError.at(
        where, f"{quoted(role)} is not in the {listing} of {coordinator}; {advice}"
    )


def player_for(session: Session, member: Member, agent: Json) -> Player:
    is_copy = agent.get("id") == session.agent["id"]
    return session.cast.player(member, agent["name"], is_copy=is_copy)


def add(child: Thread) -> Thread:
    child.session.threads[child.id] = child
    created = {
        "type": "session.thread_created",
        "agent_name": child.agent["name"],
        "session_thread_id": child.id,
        "workflow_run_id": child.workflow_run_id,
    }
    routing.publish(child.session.primary, created)
    for feature in child.session.features:
        feature.thread_created(child)
    return child
