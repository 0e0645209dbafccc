"""Which agents a test or the inspector has taken over, and the records that this declares."""

from collections.abc import Iterator
from dataclasses import dataclass

from emulator.base.errors import ApiError, Where
from emulator.base.ids import derive_id
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.scenario.loading import Source, build
from emulator.scenario.model import ANY_AGENT, Entry, Scenario
from emulator.scenario.nodes import to_data
from emulator.scenario.settings import Settings
from emulator.world.outside.turns import OutsideTurns
from emulator.world.scenarios.declared import declare
from emulator.world.scenarios.library import Library


@dataclass(frozen=True, eq=False)
class OutsideAgent:
    name: str
    keys: Json
    """The `id`, `config` and `grades` of an entry, as they were given."""
    entry: Entry
    where: Where
    by_hand: bool

    @property
    def is_declared(self) -> bool:
        return "id" in self.keys or "config" in self.keys


class OutsideAgents:
    """The agents of one world that are played by a function or by hand."""

    def __init__(self, account: Account, library: Library) -> None:
        self._account, self._library = account, library
        self.agents: dict[str, OutsideAgent] = {}
        self.turns = OutsideTurns()
        self.declared: dict[str, Agent] = {}
        """The records that functions declare, by id. Each outranks a scenario's of that id."""
        self.messaged: set[str] = set()
        """The names of the agents that have had a turn."""

    @property
    def is_in_use(self) -> bool:
        scenarios = self._library.scenarios.values()
        entries = (entry for each in scenarios for entry in each.document.agents.values())
        return bool(self.agents) or any(entry.outside for entry in entries)

    def needing_no_entry(self, overrides: Settings) -> frozenset[str]:
        """The agents to which a scenario that is loaded with these settings may delegate anyway."""
        improvises = self._library.settings_without_scenario(overrides).improvise
        locked = self._library.projects.agent_ids
        return frozenset([*locked, *locked.values(), *([ANY_AGENT] if improvises else self.agents)])

    def plays(self, agent_name: str) -> bool:
        return self.find(canonical(agent_name)) is not None or ANY_AGENT in self.agents

    def find(self, name: str) -> OutsideAgent | None:
        """The agent that was taken over under this name, or whose `config` sets this name."""
        renamed = (each for each in self.agents.values() if each.entry.agent_name == name)
        return self.agents.get(name) or next(renamed, None)

    def member_id(self, listed_id: str, scenario: Scenario) -> str:
        """The agent that a roster means, in a session that plays this scenario.

        A roster that named a member before a function or a scenario declared it lists an id that is
        derived from the name.
        """
        if not self.agents:
            return listed_id
        entries = scenario.document.agents
        ids = {key: entry.id for key, entry in entries.items() if entry.is_declared}
        for agent in self.agents.values():
            key = scenario.key_for(agent.name) or agent.name
            if "config" in agent.keys or ("id" in agent.keys and key not in ids):
                ids[key] = _id(agent)
        by_derived_id = {derive_id("agent", key): own_id for key, own_id in ids.items()}
        return by_derived_id.get(listed_id) or listed_id

    def named(self, name: str) -> OutsideAgent:
        if agent := self.agents.get(canonical(name)):
            return agent
        problem = f"no agent {quoted(name)} is played from outside; {suggest(name, self.agents)}"
        raise ApiError(status=404, hint=problem)

    def add(self, name: str, keys: Json, where: Where, *, by_hand: bool) -> OutsideAgent:
        """Take an agent over. Earlier agents are declared again, since a roster may name it."""
        name = canonical(name)
        stated = {each.name: each.keys for each in self.agents.values()} | {name: keys}
        source = Source.from_data({"agents": self._entries(stated)}, where.file, "outside")
        scenario = build([source], {})
        declared = declare(scenario, self._account)
        self._library.projects.complete(scenario.document, declared)

        entries = scenario.document.agents
        self.agents[name] = OutsideAgent(name, keys, entries[name], where, by_hand)
        own_ids = {_id(each) for each in self.agents.values() if each.is_declared}
        for (collection, record_id), record in declared.records.items():
            stored = collection.find(record_id)
            if isinstance(record, Agent) and record_id in own_ids:
                self.declared[record_id] = record
                if not (stored and stored.is_changed) or record_id == _id(self.agents[name]):
                    collection.put(record)
            elif stored is None:  # A member of a roster, or a skill that a config names.
                collection.put(record)
        self.turns.changes += 1
        return self.agents[name]

    def remove(self, agent: OutsideAgent) -> None:
        for turn in self.turns.open():
            if turn.played_by() is agent:
                turn.let_go()
        del self.agents[agent.name]
        self.declared.pop(_id(agent), None)
        self.turns.changes += 1

    def _entries(self, stated: dict[str, Json]) -> dict[str, Json]:
        """An entry for each agent and roster member. A member's function may be yet to come."""
        entries = dict(stated)
        for name, keys in stated.items():
            if "id" in keys or "config" in keys:
                entries[name] = self._in_scenario(name) | keys
        ids = [keys.get("id") for keys in entries.values()]
        for keys in list(entries.values()):
            for name in _roster_names(keys.get("config", {}).get("multiagent")):
                if name != SELF and name not in ids:
                    exists = {"id": name} if self._account.agents.find(name) else {}
                    entries[name] = exists | self._in_scenario(name) | entries.get(name, {})
        return {name: keys | {"outside": True} for name, keys in entries.items()}

    def _in_scenario(self, name: str) -> Json:
        """The `id` and `config` that the most recent scenario with this agent's entry states."""
        for scenario in reversed(self._library.scenarios.values()):
            if entry := scenario.document.agents.get(scenario.key_for(name) or name):
                keys = {"id": entry.id, "config": entry.config and to_data(entry.config)}
                return {key: value for key, value in keys.items() if value}
        return {}


def _id(agent: OutsideAgent) -> str:
    return agent.entry.id or derive_id("agent", agent.name)


def _roster_names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _roster_names(item)
    for item in value if isinstance(value, list) else ():
        name = item.get("id") if isinstance(item, dict) else item
        if isinstance(name, str):
            yield canonical(name)
