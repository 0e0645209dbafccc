"""`multiagent`: whom a coordinator may delegate to."""

from collections.abc import Callable
from typing import Protocol

from emulator.base.errors import ApiError
from emulator.base.ids import is_well_formed
from emulator.base.wire import Json
from emulator.resources.toolsets import invalid_configuration
from emulator.schema.agents import AgentReference, Coordinator, Multiagent, SelfReference

# Stored as sent, and shown as the owner's id and version, so that it follows the owner's updates.
_SELF = {"type": "self"}


class Member(Protocol):
    id: str
    archived_at: int | None
    versions: list[Json]

    def definition(self, version: int) -> Json: ...


FindMember = Callable[[str], Member | None]


def resolve(params: Multiagent, owner_id: str | None, find: FindMember) -> Json:
    """The roster to store, with every member checked and pinned to a version."""
    if not isinstance(params, Coordinator):
        raise ApiError(hint="multiagent_20261001 is not emulated; use the coordinator type")
    entries: list[Json] = []
    for index, entry in enumerate(params.agents):
        if isinstance(entry, SelfReference) and _SELF in entries:
            raise ApiError(
                f'multiagent.agents.{index}: at most one {{"type":"self"}} entry is allowed'
            )
        member_id = owner_id if isinstance(entry, SelfReference) else entry.id
        if any(other.get("id", owner_id) == member_id for other in entries):
            raise invalid_configuration(f"subagent {member_id} referenced multiple times")
        # A client that reads a roster and sends it back names the owner by its id.
        if isinstance(entry, SelfReference) or entry.id == owner_id:
            entries.append(_SELF)
        else:
            entries.append(_pin(entry, find))
    return {"type": "coordinator", "agents": entries}


def _pin(entry: AgentReference, find: FindMember) -> Json:
    def refuse(problem: str) -> ApiError:
        return invalid_configuration(f"subagent {entry.id} {problem}")

    member = find(entry.id)
    if member is None:
        raise refuse(
            "not found" if is_well_formed("agent", entry.id) else "is not a valid agent ID"
        )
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

    return _map_members(roster, define)


def members(roster: Json | None) -> list[Json]:
    return list(roster["agents"]) if roster else []


def without_roster(agent: Json) -> Json:
    return {key: value for key, value in agent.items() if key != "multiagent"}


def _map_members(roster: Json | None, convert: Callable[[Json], Json]) -> Json | None:
    return roster and roster | {"agents": [convert(entry) for entry in roster["agents"]]}
