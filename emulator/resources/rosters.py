"""`multiagent`: whom a coordinator may delegate to."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol

from emulator.base import models
from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources.toolsets import invalid_configuration
from emulator.schema.agents import (
    AdvisorEntry,
    AgentReference,
    AgentsEnabled,
    Coordinator,
    Multiagent,
    RosterEntry,
    SelfReference,
)
from emulator.schema.multiagent import ADVISOR_NAME, USES, advisor_model, members

_BASE58_ID = re.compile("agent_01[1-9A-HJ-NP-Za-km-z]{22}")
# Stored as sent, and shown as the owner's id and version, so that it follows the owner's updates.
_SELF = {"type": "self"}
_ENABLED: Json = {"type": "enabled", "inline_agents": {"type": "enabled"}, "predefined_agents": []}
_DEFAULTS: Json = {
    "type": "multiagent_20261001",
    "advisor": {"type": "disabled"},
    "subagents": _ENABLED,
    "workflows": _ENABLED,
}


class Member(Protocol):
    id: str
    archived_at: int | None
    versions: list[Json]

    def definition(self, version: int) -> Json: ...


FindMember = Callable[[str], Member | None]


def resolve(
    params: Multiagent, stored: Json | None, owner_id: str | None, find: FindMember
) -> Json:
    """The roster to store, with every member checked and pinned to a version."""
    if isinstance(params, Coordinator):
        advisors = {i: e.dump() for i, e in enumerate(params.agents) if isinstance(e, AdvisorEntry)}
        if len(advisors) > 1:
            path = f"multiagent.agents.{list(advisors)[1]}"
            raise ApiError(f'{path}: at most one {{"type":"advisor"}} entry is allowed')
        entries = _pin_all(params.agents, "multiagent.agents", owner_id, find)
        return {"type": params.type, "agents": [*entries, *advisors.values()]}

    # This type merges into a stored block of its own type: omitted keys stay, and null resets.
    roster = dict(stored if stored and stored["type"] == params.type else _DEFAULTS)
    if params.sent("advisor"):
        roster["advisor"] = params.advisor.dump() if params.advisor else _DEFAULTS["advisor"]
    for use in USES:
        sent = getattr(params, use)
        if isinstance(sent, AgentsEnabled):
            roster[use] = _merged(roster[use], sent, f"multiagent.{use}", owner_id, find)
        elif params.sent(use):
            roster[use] = sent.dump() if sent else _DEFAULTS[use]
    return roster


def _merged(
    stored: Json, sent: AgentsEnabled, path: str, owner_id: str | None, find: FindMember
) -> Json:
    setting: Json = _ENABLED | stored | {"type": "enabled"}
    if sent.sent("inline_agents"):
        switch = sent.inline_agents
        setting["inline_agents"] = switch.dump() if switch else _ENABLED["inline_agents"]
    if sent.sent("predefined_agents"):
        entries = sent.predefined_agents or []
        setting["predefined_agents"] = _pin_all(
            entries, f"{path}.predefined_agents", owner_id, find
        )
    if setting["inline_agents"]["type"] == "disabled" and not setting["predefined_agents"]:
        raise ApiError(f"{path}: with inline_agents disabled, predefined_agents cannot be empty")
    return setting


def _pin_all(
    sent: Sequence[RosterEntry], path: str, owner_id: str | None, find: FindMember
) -> list[Json]:
    entries: list[Json] = []
    for index, entry in enumerate(sent):
        if isinstance(entry, AdvisorEntry):
            continue
        if isinstance(entry, SelfReference) and _SELF in entries:
            raise ApiError(f'{path}.{index}: at most one {{"type":"self"}} entry is allowed')
        member_id = owner_id if isinstance(entry, SelfReference) else entry.id
        if any(other.get("id", owner_id) == member_id for other in entries):
            raise invalid_configuration(f"subagent {member_id} referenced multiple times")
        # A client that reads a roster and sends it back names the owner by its id.
        if isinstance(entry, SelfReference) or entry.id == owner_id:
            entries.append(_SELF)
        else:
            entries.append(_pin(entry, find))
    return entries


def _pin(entry: AgentReference, find: FindMember) -> Json:
    def refuse(problem: str) -> ApiError:
        return invalid_configuration(f"subagent {entry.id} {problem}")

    member = find(entry.id)
    if member is None:
        raise refuse("not found" if _BASE58_ID.fullmatch(entry.id) else "is not a valid agent ID")
    version = entry.version or len(member.versions)
    if version > len(member.versions):
        raise refuse(f"version {version} not found")
    if member.archived_at is not None:
        raise refuse("is archived")
    if member.versions[version - 1]["multiagent"]:
        raise refuse("has its own subagents; maximum depth is 1")
    return {"type": "agent", "id": member.id, "version": version}


def as_references(roster: Json | None, owner_id: str, version: int) -> Json | None:
    """The roster as an agent shows it."""
    owner = {"type": "agent", "id": owner_id, "version": version}
    return _map_members(roster, lambda entry: owner if entry == _SELF else entry)


def as_definitions(roster: Json | None, owner: Json, find: FindMember) -> Json | None:
    """The roster as a session shows it. `owner` carries the session's overrides to its copies."""

    def define(entry: Json) -> Json:
        if entry == _SELF:
            return without_roster(owner)
        if (member := find(entry["id"])) is None:
            raise invalid_configuration(f"subagent {entry['id']} not found")
        definition = member.definition(min(entry["version"], len(member.versions)))
        if definition["model"].get("inference_geo") != owner["model"].get("inference_geo"):
            raise invalid_configuration(
                f"subagent {member.id} and its coordinator differ in model.inference_geo"
            )
        return without_roster(definition)

    defined = _map_members(roster, define)
    _check_advisor(defined, owner)
    return defined


def with_copies_updated(owner: Json) -> Json:
    """A session's agent after a change, which the copies in its roster share."""

    def update(member: Json) -> Json:
        return without_roster(owner) if member["id"] == owner["id"] else member

    return owner | {"multiagent": _map_members(owner["multiagent"], update)}


def unfit_advisor(advisor: str, model: str) -> ApiError:
    problem = f'model "{advisor}" is not permitted as an advisor for "{model}"'
    return invalid_configuration(problem, hint=models.why_unsupported(advisor))


def _check_advisor(roster: Json | None, owner: Json) -> None:
    if (advisor := advisor_model(roster)) is None:
        return
    if not models.is_recent_claude(advisor):
        raise unfit_advisor(advisor, owner["model"]["id"])
    if any(member["name"] == ADVISOR_NAME for member in members(roster)):
        raise invalid_configuration(f'the name "{ADVISOR_NAME}" is reserved for the advisor')


def without_roster(agent: Json) -> Json:
    return {key: value for key, value in agent.items() if key != "multiagent"}


def _map_members(roster: Json | None, convert: Callable[[Json], Json]) -> Json | None:
    def converted(holder: Json, key: str) -> Json:
        if key not in holder:
            return holder
        return holder | {key: [e if e["type"] == "advisor" else convert(e) for e in holder[key]]}

    if roster is None or roster["type"] == "coordinator":
        return roster and converted(roster, "agents")
    return roster | {use: converted(roster[use], "predefined_agents") for use in USES}
