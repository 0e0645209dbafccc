"""The projects that a world has loaded, and how their records combine with a scenario's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from emulator.base.errors import ApiError
from emulator.base.text import canonical
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.resources.collection import Collection, Record
from emulator.resources.deployments import Deployment
from emulator.resources.environments import Environment
from emulator.resources.memory_stores import MemoryStore
from emulator.resources.skills import Skill
from emulator.resources.vaults import Vault
from emulator.scenario.model import Document
from emulator.scenario.projects.model import Definition, Project
from emulator.world.scenarios.declared import DeclaredRecords, Records
from emulator.world.scenarios.locked import collection_of, makers_of


class _LockedRecord(NamedTuple):
    definition: Definition
    collection: Collection[Any]
    record: Record


class Projects:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._made: dict[str, list[_LockedRecord]] = {}
        """By the name of the lock, in the order of loading."""

    def __contains__(self, name: str) -> bool:
        return name in self._made

    @property
    def records(self) -> Records:
        """A stand-in gives way to another project's definition of the same id."""
        ordered = sorted(self._all(), key=lambda made: not made.definition.is_stand_in)
        return {(made.collection, made.record.id): made.record for made in ordered}

    @property
    def agent_ids(self) -> dict[str, str]:
        """By name, the agents that improvise unless they have an entry, also once renamed."""
        agents = (made.record for made in self._all() if isinstance(made.record, Agent))
        return {canonical(agent.versions[-1]["name"]): agent.id for agent in agents}

    def members_of(self, agent_name: str) -> Iterator[str]:
        """The names in this agent's roster."""
        for definition in (made.definition for made in self._all()):
            if definition.kind == "agent" and definition.name == agent_name:
                yield from (each.name for each in definition.needs if each.kind == "agent")

    def load(self, name: str, project: Project) -> None:
        """Make the records, in place of an earlier version's. The caller stores them."""
        made, earlier = [], self.records
        for definition, make in makers_of(project).items():
            collection = collection_of(definition.kind, self._account)
            take_over(earlier.get((collection, definition.id)), record := make(self._account))
            made.append(_LockedRecord(definition, collection, record))
        self.unload(name)
        self._made[name] = made

    def unload(self, name: str) -> None:
        for made in self._made.pop(name, ()):
            made.collection.discard(made.record.id)

    def forget(self, collection: Collection[Any], record_id: str) -> None:
        for made in self._made.values():
            made[:] = [m for m in made if (m.collection, m.record.id) != (collection, record_id)]

    def complete(self, document: Document, declared: DeclaredRecords) -> None:
        """Where a scenario declares a locked id, the lock gives what the scenario leaves out."""
        for key, locked in self.records.items():
            if (own := declared.records.get(key)) is None:
                continue
            if isinstance(own, Skill):  # A scenario cannot state a skill's files.
                declared.records[key] = locked
            elif own.updated_at == own.created_at:
                _complete(own, locked, _stated_keys(document, own.id))

    def _all(self) -> Iterator[_LockedRecord]:
        return (made for project in self._made.values() for made in project)


def take_over(earlier: Record | None, record: Record) -> None:
    """Give a record that is declared anew what clients have put into the earlier one."""
    match earlier, record:
        case Vault(), Vault():
            record.credentials = earlier.credentials
        case MemoryStore(), MemoryStore():
            for memory in record.memories:
                with suppress(ApiError):  # A client's memory is in the way, or the store is full.
                    earlier.memories.write(memory.path, memory.content, actor=None)
            record.memories = earlier.memories
        case Deployment(), Deployment():
            record.paused_reason, record.last_run_at = earlier.paused_reason, earlier.last_run_at


def _stated_keys(document: Document, record_id: str) -> set[str]:
    for entry in document.agents.values():
        if entry.id == record_id:
            return {"name", *(entry.config or ())}
    parts = [*document.environments, *document.memory_stores, *document.vaults]
    return {key for part in parts if part.id == record_id for key in part.model_fields_set}


def _complete(own: Record, locked: Record, stated: set[str]) -> None:
    def only_stated(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if key in stated}

    match own, locked:
        case Agent(), Agent():
            own.versions = [locked.versions[-1] | only_stated(own.versions[-1])]
            own.at_version(len(locked.versions))
        case Environment() | MemoryStore(), Environment() | MemoryStore():
            own.fields = locked.fields | only_stated(own.fields)
        case Vault(), Vault():
            own.metadata = locked.metadata
            own.display_name = (own if "display_name" in stated else locked).display_name
