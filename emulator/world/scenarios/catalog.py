"""The scenarios that a server gives to every world, indexed once for all of them.

A world looks up the few that it needs, so it pays nothing for the rest.
"""

from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from emulator.base.clock import Clock
from emulator.base.ids import Ids
from emulator.resources.account import Account
from emulator.scenario.model import Scenario
from emulator.world.scenarios.declared import declare
from emulator.world.scenarios.locked import makers_of


class Manifest(NamedTuple):
    """What a scenario declares."""

    records: list[tuple[str, str]]
    """Each record as its collection's noun and its id."""
    stamps: int
    """How many timestamps the records take."""


_manifests: WeakKeyDictionary[Scenario, Manifest] = WeakKeyDictionary()


def manifest(scenario: Scenario) -> Manifest:
    """Raises ScenarioError if the API's rules would refuse anything that the scenario declares."""
    if scenario not in _manifests:
        clock = Clock(lambda: 0)
        declared = declare(scenario, account := Account("manifest", clock, Ids()))
        for make in makers_of(scenario.project).values() if scenario.project else ():
            make(account)
        records = [(collection.noun, record_id) for collection, record_id in declared.records]
        _manifests[scenario] = Manifest(records, clock.last_stamp)
    return _manifests[scenario]


class Catalog:
    """A server's scenarios and projects. Each index gives scenarios' names, oldest first."""

    def __init__(self, scenarios: Iterable[Scenario]) -> None:
        self.scenarios: dict[str, Scenario] = {}
        self.projects: dict[str, Scenario] = {}
        for scenario in scenarios:
            by_name = self.projects if scenario.project else self.scenarios
            by_name.pop(scenario.name, None)
            by_name[scenario.name] = scenario
        self.has_faults = any(each.document.faults for each in self.scenarios.values())
        self.without_match: list[str] = []
        self.by_agent: dict[tuple[str, bool], list[str]] = {}
        """Scenarios by an entry's key or agent name, and by whether they have a `match`."""
        self.by_hold: dict[str, list[str]] = {}
        self.by_record: dict[str, dict[str, list[str]]] = {}
        """By a collection's noun, and then by id."""
        self._first_stamp: dict[str, int] = {}
        self._stamps = 0
        for scenario in self.scenarios.values():
            self._index(scenario)
        for each in [*self.projects.values(), *self.scenarios.values()]:
            self._first_stamp[each.name] = self._stamps
            self._stamps += manifest(each).stamps

    def age(self, name: str) -> int:
        """How long before a world's start this scenario's records begin, in microseconds."""
        return self._stamps - self._first_stamp[name] + 1

    def _index(self, scenario: Scenario) -> None:
        name, keys = scenario.name, scenario.document.agents
        has_match = scenario.document.match is not None
        if not has_match:
            self.without_match.append(name)
        for agent in {*keys, *map(scenario.agent_name, keys)}:
            self.by_agent.setdefault((agent, has_match), []).append(name)
        for hold in scenario.holds:
            self.by_hold.setdefault(hold, []).append(name)
        for noun, record_id in manifest(scenario).records:
            self.by_record.setdefault(noun, {}).setdefault(record_id, []).append(name)
