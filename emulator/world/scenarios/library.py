"""The scenarios that a world has loaded."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, cast

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted, suggest
from emulator.engine.holds import Holds
from emulator.resources.account import Account
from emulator.resources.collection import Collection, R, Record
from emulator.scenario.loading import Source, build, full_name
from emulator.scenario.model import ANY_AGENT, DeclaredResource, Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings, layer
from emulator.world.faults import Faults
from emulator.world.scenarios.catalog import Catalog
from emulator.world.scenarios.declared import Declared, declare

Records = dict[tuple[Collection[Any], str], Record]


@dataclass(eq=False)
class Loaded:
    scenario: Scenario
    overrides: Settings
    declared: Declared
    holds: Holds = field(default_factory=Holds)


def built_in(name: str, agent: str, script: list[object]) -> Loaded:
    """A scenario of one agent, for sessions that no scenario of the user's scripts."""
    source = Source.from_data({"agents": {agent: {"script": script}}}, "<built in>", name)
    return Loaded(build([source], {}), NO_SETTINGS, Declared())


@cache
def nothing_loaded() -> Loaded:
    return built_in("echo", ANY_AGENT, [{"say": "You said: <<message>>"}])


class Library:
    """The server's catalog, and on top of it what this world has loaded, activated or unloaded.

    It is the `Backlog` of the collections, for the records that the catalog declares.
    """

    def __init__(
        self,
        account: Account,
        faults: Faults,
        catalog: Catalog,
        defaults: Settings,
        overrides: Settings,
    ) -> None:
        self._account, self._faults, self._catalog = account, faults, catalog
        self._defaults, self._overrides = defaults, overrides
        self._began_at = account.clock.now
        self._own: dict[str, Loaded] = {}
        """In the order of their last loading or activation, which is after the whole catalog."""
        self._used: dict[str, Loaded] = {}
        """Those of the catalog that have been needed so far."""
        self._hidden: set[str] = set()
        """The names for which the catalog no longer speaks."""
        self._deleted: set[tuple[Collection[Any], str]] = set()
        self.played_parts: set[int] = set()
        """The `id` of each turn, call, branch and reply that has been played."""
        for each in vars(account).values():
            if isinstance(each, Collection) and each.noun in catalog.by_record:
                each.backlogs.append(self)
        for name in catalog.without_match[-1:]:
            seeds = (overrides.seed, catalog.scenarios[name].document.seed, defaults.seed)
            account.ids.seed = next((seed for seed in seeds if seed is not None), None)

    @property
    def is_empty(self) -> bool:
        return not self._own and len(self._hidden) == len(self._catalog.scenarios)

    @property
    def has_agents(self) -> bool:
        """A scenario may have none, if it only scripts side calls or declares environments."""
        served = (
            name for each in self._catalog.by_agent.values() for name in self._newest_first(each)
        )
        return any(each.scenario.document.agents for each in self._own.values()) or any(served)

    @property
    def may_arm(self) -> bool:
        """Whether choosing a scenario may arm faults, as the first use of the server's does."""
        return self._catalog.has_faults

    @property
    def preferred(self) -> Loaded:
        """It governs the routes that have no session, so it is never one with a `match`."""
        for loaded in reversed(self._own.values()):
            if loaded.scenario.document.match is None:
                return loaded
        name = next(self._newest_first(self._catalog.without_match), None)
        return nothing_loaded() if name is None else self._use(name)

    @property
    def scenarios(self) -> dict[str, Scenario]:
        """In the order of their last loading or activation."""
        scenarios = dict(self._catalog.scenarios)
        for name in self._hidden:
            del scenarios[name]
        return scenarios | {name: loaded.scenario for name, loaded in self._own.items()}

    @property
    def in_use(self) -> list[Loaded]:
        """All but those of the catalog that nothing has asked for."""
        return [*self._used.values(), *self._own.values()]

    @property
    def holds(self) -> set[str]:
        by_hold, hidden = self._catalog.by_hold, self._hidden
        served = {hold for hold, names in by_hold.items() if not hidden.issuperset(names)}
        return served.union(*(loaded.scenario.holds for loaded in self._own.values()))

    def with_entry(self, agent_name: str, *, has_match: bool) -> Iterator[Scenario]:
        """Those that have an entry of this agent's own, the most recent first."""
        for scenario in (loaded.scenario for loaded in reversed(self._own.values())):
            if (scenario.document.match is not None) == has_match and scenario.key_for(agent_name):
                yield scenario
        names = self._catalog.by_agent.get((canonical(agent_name), has_match), [])
        yield from (self._catalog.scenarios[name] for name in self._newest_first(names))

    def find(self, name: str) -> Loaded | None:
        name = canonical(name)
        is_served = name in self._catalog.scenarios and name not in self._hidden
        return self._use(name) if is_served else self._own.get(name)

    def named(self, name: str, status: int = 404) -> Loaded:
        if loaded := self.find(name) or self.find(full_name(name, self.scenarios) or name):
            return loaded
        hint = f"no scenario {quoted(name)} is loaded; {suggest(name, self.scenarios)}"
        raise ApiError(status=status, hint=hint)

    def settings(self, loaded: Loaded) -> Settings:
        layers = [loaded.scenario.document, self._overrides, loaded.overrides]
        return reduce(layer, layers, self._defaults)

    def settings_without_scenario(self, overrides: Settings) -> Settings:
        return reduce(layer, [self._overrides, overrides], self._defaults)

    def configure(self, overrides: Settings) -> None:
        self._overrides = layer(self._overrides, overrides)
        if overrides.seed is not None:
            self._account.ids.seed = overrides.seed

    def load(self, scenario: Scenario, overrides: Settings) -> None:
        """Its holds start closed. The sessions of a version that it replaces keep their own."""
        loaded = Loaded(scenario, overrides, declare(scenario, self._account))
        self._withdraw(scenario.name)
        if scenario.document.match:  # Other sessions may be using what it declares once more.
            loaded.declared.records |= self._stores_in_use(scenario) | _changed(loaded.declared)
        self.activate(loaded)
        for name in scenario.holds:
            loaded.holds.set(name, is_open=False)
        self._faults.disarm(scenario.name)
        self._faults.arm(layer(scenario.document, overrides).faults, scenario, loaded.holds)

    def activate(self, loaded: Loaded) -> None:
        self._take_out(loaded.scenario.name)
        self._own[loaded.scenario.name] = loaded
        loaded.declared.install()
        if loaded.scenario.document.match is None:
            self._account.ids.seed = self.settings(loaded).seed

    def unload(self, name: str) -> None:
        """The sessions that play it go on, but without its faults."""
        self._withdraw(name)
        self._faults.clear(name)

    @contextmanager
    def keeping_stores(self, scenario: Scenario) -> Iterator[None]:
        """Around loading a new version: the stores that it declares as before stay as they are."""
        kept = self._stores_in_use(scenario)
        yield
        new = self._own[scenario.name]
        new.declared.records |= kept
        self.activate(new)

    def delete(self, collection: Collection[Any], record_id: str) -> None:
        """Delete a record of a kind that can be declared, so that no scenario brings it back."""
        collection.remove(collection.get(record_id))
        self.forget(collection, record_id)

    def is_deleted(self, collection: Collection[Any], record_id: str) -> bool:
        return (collection, record_id) in self._deleted

    def forget(self, collection: Collection[Any], record_id: str) -> None:
        """Take a deleted record out of whatever declares it. This is no event."""
        collection.discard(record_id)
        self._deleted.add((collection, record_id))
        for loaded in self.in_use:
            loaded.declared.records.pop((collection, record_id), None)

    def ids(self, collection: Collection[Any]) -> Iterable[str]:
        return self._catalog.by_record[collection.noun]

    def make(self, collection: Collection[R], record_id: str) -> R | None:
        names = self._catalog.by_record[collection.noun].get(record_id, [])
        if (name := next(self._newest_first(names), None)) is None:
            return None
        return cast("R | None", self._use(name).declared.records.get((collection, record_id)))

    def _stores_in_use(self, scenario: Scenario) -> Records:
        """Those that it declares alike. One may be another scenario's, such as its base's."""
        wanted, kept = _stores(scenario), {}
        for loaded in self.in_use if wanted else ():
            declared = _stores(loaded.scenario)
            for (collection, record_id), record in loaded.declared.records.items():
                key = collection.noun, record_id
                unchanged = key in wanted and declared.get(key) == wanted[key]
                if unchanged and collection.find(record_id) is record:
                    kept[collection, record_id] = record
        return kept

    def _newest_first(self, names: list[str]) -> Iterator[str]:
        return (name for name in reversed(names) if name not in self._hidden)

    def _use(self, name: str) -> Loaded:
        if name not in self._used:
            scenario = self._catalog.scenarios[name]
            with self._account.clock.backdated(self._began_at - self._catalog.age(name)):
                declared = declare(scenario, self._account)
            for key in self._deleted:
                declared.records.pop(key, None)
            loaded = self._used[name] = Loaded(scenario, NO_SETTINGS, declared)
            self._faults.arm(scenario.document.faults, scenario, loaded.holds, is_from_setup=True)
        return self._used[name]

    def _take_out(self, name: str) -> Loaded | None:
        if name in self._catalog.scenarios:
            self._hidden.add(name)
        return self._own.pop(name, None) or self._used.pop(name, None)

    def _withdraw(self, name: str) -> None:
        if withdrawn := self._take_out(name):
            withdrawn.declared.withdraw()
            for loaded in self._own.values():  # They may declare some of the same ids.
                loaded.declared.install()


def _changed(declared: Declared) -> Records:
    """The stored records with these ids that the client has updated or archived."""
    stored = {key: key[0].find(key[1]) for key in declared.records}
    return {key: each for key, each in stored.items() if each and each.updated_at > each.created_at}


def _stores(scenario: Scenario) -> dict[tuple[str, str], object]:
    """By their collection's noun and their id, which is unique only within that collection."""
    document = scenario.document
    kinds: dict[str, Iterable[DeclaredResource]] = {
        "file": document.files,
        "memory store": document.memory_stores,
        "vault": document.vaults,
    }
    return {
        (noun, part.id): vars(part) | {"where": None}
        for noun, parts in kinds.items()
        for part in parts
    }
