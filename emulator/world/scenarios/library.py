"""The scenarios that a world has, and the records that those scenarios declare.

A server may have a thousand scenarios and make a world for every test, so a world copies none of
them. Its library lays the world's own changes over the server's `Catalog`, which never changes:

- A catalog scenario costs nothing until a session chooses it or a client asks for one of its ids.
  Only then are its records made, backdated to before the world's start, and its faults armed.
- A scenario that the world loads or activates goes on top, and hides its namesake in the catalog.
  Wherever several scenarios would do, the one nearest the top wins.

Several scenarios may declare one id. Each keeps its own record, for the sessions that play that
scenario, while the collection shows the record of the topmost.

Projects lie beneath all scenarios. They script nothing, so no session ever chooses one, and their
records are made at once, since a deployment's schedule runs whether or not anyone asks for it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, cast

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted, suggest
from emulator.engine.holds import Holds
from emulator.resources.account import Account
from emulator.resources.collection import Collection, R
from emulator.scenario.loading import Source, build, full_name
from emulator.scenario.model import ANY_AGENT, DeclaredResource, Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings, layer
from emulator.world.faults import Faults
from emulator.world.scenarios.catalog import Catalog
from emulator.world.scenarios.declared import DeclaredRecords, Records, declare
from emulator.world.scenarios.projects import Projects


@dataclass(eq=False)
class LoadedScenario:
    """A scenario as one world has it."""

    scenario: Scenario
    overrides: Settings
    declared: DeclaredRecords
    holds: Holds = field(default_factory=Holds)


def built_in(name: str, agent: str, script: list[object]) -> LoadedScenario:
    """A scenario of one agent, for sessions that no scenario of the user's scripts."""
    source = Source.from_data({"agents": {agent: {"script": script}}}, "<built in>", name)
    return LoadedScenario(build([source], {}), NO_SETTINGS, DeclaredRecords())


@cache
def nothing_loaded() -> LoadedScenario:
    return built_in("echo", ANY_AGENT, [{"say": "You said: <<message>>"}])


@cache
def improvised() -> LoadedScenario:
    """For a session whose agent improvises while no scenario is loaded."""
    source = Source.from_data({"improvise": True}, "<built in>", "improvised")
    return LoadedScenario(build([source], {}), NO_SETTINGS, DeclaredRecords())


class Library:
    """The server's catalog, and on top of it what this world has loaded, activated or unloaded.

    A library is a `Backlog` of the collections, for the records that the catalog declares.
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
        self._own: dict[str, LoadedScenario] = {}
        """The scenarios on top of the catalog, in the order of their last loading or activation."""
        self._used: dict[str, LoadedScenario] = {}
        """The catalog scenarios that have been needed so far."""
        self._hidden: set[str] = set()
        """Catalog scenarios that this world has replaced, activated or unloaded."""
        self._deleted: set[tuple[Collection[Any], str]] = set()
        """Records of catalog scenarios that a client has deleted."""
        self.played_parts: set[int] = set()
        """The `id` of each turn, call, branch and reply that has been played."""
        for each in vars(account).values():
            if isinstance(each, Collection) and each.noun in catalog.by_record:
                each.backlogs.append(self)
        for name in catalog.without_match[-1:]:
            seeds = (overrides.seed, catalog.scenarios[name].document.seed, defaults.seed)
            account.ids.seed = next((seed for seed in seeds if seed is not None), None)
        self.projects = Projects(account)
        for name, scenario in catalog.projects.items():
            assert scenario.project is not None
            with account.clock.backdated(self._began_at - catalog.age(name)):
                self.projects.load(name, scenario.project)
        self._install_projects()

    @property
    def is_empty(self) -> bool:
        return not self._own and len(self._hidden) == len(self._catalog.scenarios)

    @property
    def has_agents(self) -> bool:
        """Whether any scenario has an entry. A scenario may only script side calls, say."""
        served = (
            name for each in self._catalog.by_agent.values() for name in self._newest_first(each)
        )
        return any(each.scenario.document.agents for each in self._own.values()) or any(served)

    @property
    def may_arm(self) -> bool:
        """Whether choosing a scenario may arm faults, as a catalog scenario's first use does."""
        return self._catalog.has_faults

    @property
    def preferred(self) -> LoadedScenario:
        """The scenario that governs the routes without a session: the topmost without `match`."""
        for loaded in reversed(self._own.values()):
            if loaded.scenario.document.match is None:
                return loaded
        name = next(self._newest_first(self._catalog.without_match), None)
        return nothing_loaded() if name is None else self._use(name)

    @property
    def scenarios(self) -> dict[str, Scenario]:
        """All scenarios by name, in the order of their last loading or activation."""
        scenarios = dict(self._catalog.scenarios)
        for name in self._hidden:
            del scenarios[name]
        return scenarios | {name: loaded.scenario for name, loaded in self._own.items()}

    @property
    def in_use(self) -> list[LoadedScenario]:
        """Every scenario, less the catalog scenarios that nothing has asked for."""
        return [*self._used.values(), *self._own.values()]

    @property
    def holds(self) -> set[str]:
        by_hold, hidden = self._catalog.by_hold, self._hidden
        served = {hold for hold, names in by_hold.items() if not hidden.issuperset(names)}
        return served.union(*(loaded.scenario.holds for loaded in self._own.values()))

    def with_entry(self, agent_name: str, *, has_match: bool) -> Iterator[Scenario]:
        """The scenarios that have an entry of this agent's own, the most recent first."""
        for scenario in (loaded.scenario for loaded in reversed(self._own.values())):
            if (scenario.document.match is not None) == has_match and scenario.key_for(agent_name):
                yield scenario
        names = self._catalog.by_agent.get((canonical(agent_name), has_match), [])
        yield from (self._catalog.scenarios[name] for name in self._newest_first(names))

    def find(self, name: str) -> LoadedScenario | None:
        name = canonical(name)
        is_served = name in self._catalog.scenarios and name not in self._hidden
        return self._use(name) if is_served else self._own.get(name)

    def named(self, name: str, status: int = 404) -> LoadedScenario:
        if loaded := self.find(name) or self.find(full_name(name, self.scenarios) or name):
            return loaded
        hint = f"no scenario {quoted(name)} is loaded; {suggest(name, self.scenarios)}"
        raise ApiError(status=status, hint=hint)

    def settings(self, loaded: LoadedScenario) -> Settings:
        layers = [loaded.scenario.document, self._overrides, loaded.overrides]
        return reduce(layer, layers, self._defaults)

    def settings_without_scenario(self, overrides: Settings) -> Settings:
        return reduce(layer, [self._overrides, overrides], self._defaults)

    def configure(self, overrides: Settings) -> None:
        self._overrides = layer(self._overrides, overrides)
        if overrides.seed is not None:
            self._account.ids.seed = overrides.seed

    def load(self, scenario: Scenario, overrides: Settings) -> None:
        """The scenario's holds start closed. Sessions of the version before keep their holds."""
        if scenario.project:
            self.projects.load(scenario.name, scenario.project)
            self._install_projects()
            return
        loaded = LoadedScenario(scenario, overrides, declare(scenario, self._account))
        self._withdraw(scenario.name)
        if scenario.document.match:  # Other sessions may be using the records that it declares.
            loaded.declared.records |= self._stores_in_use(scenario) | _changed_by_client(
                loaded.declared
            )
        self.activate(loaded)
        for name in scenario.holds:
            loaded.holds.set(name, is_open=False)
        self._faults.disarm(scenario.name)
        self._faults.arm(layer(scenario.document, overrides).faults, scenario, loaded.holds)

    def activate(self, loaded: LoadedScenario) -> None:
        self._take_out(loaded.scenario.name)
        self._own[loaded.scenario.name] = loaded
        self.projects.complete(loaded.scenario.document, loaded.declared)
        loaded.declared.install()
        if loaded.scenario.document.match is None:
            self._account.ids.seed = self.settings(loaded).seed

    def unload(self, name: str) -> None:
        """The sessions that play the scenario go on, but without its faults."""
        if name in self.projects:
            self.projects.unload(name)
            self._install_projects()
        self._withdraw(name)
        self._faults.clear(name)

    @contextmanager
    def keeping_stores(self, scenario: Scenario) -> Iterator[None]:
        """Around loading a new version: stores that are declared as before keep their contents."""
        kept = self._stores_in_use(scenario)
        yield
        if new := self._own.get(scenario.name):
            new.declared.records |= kept
            self.activate(new)

    def delete(self, collection: Collection[Any], record_id: str) -> None:
        """Delete a record of a kind that can be declared, so that no scenario brings it back."""
        collection.remove(collection.get(record_id))
        self.forget(collection, record_id)

    def is_deleted(self, collection: Collection[Any], record_id: str) -> bool:
        return (collection, record_id) in self._deleted

    def forget(self, collection: Collection[Any], record_id: str) -> None:
        """Take a deleted record out of whatever declares it, without telling any listener."""
        collection.discard(record_id)
        self._deleted.add((collection, record_id))
        self.projects.forget(collection, record_id)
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
        """The stores that this scenario declares just as one in use does, such as its base."""
        wanted, kept = _store_declarations(scenario), {}
        for loaded in self.in_use if wanted else ():
            declared = _store_declarations(loaded.scenario)
            for (collection, record_id), record in loaded.declared.records.items():
                key = collection.noun, record_id
                unchanged = key in wanted and declared.get(key) == wanted[key]
                if unchanged and collection.find(record_id) is record:
                    kept[collection, record_id] = record
        return kept

    def _install_projects(self) -> None:
        """Store the projects' records, and over them those that scenarios have for the same ids."""
        for key, record in self.projects.records.items():
            collection, record_id = key
            collection.put(record)
            names = self._catalog.by_record.get(collection.noun, {}).get(record_id, [])
            served = (self._use(name) for name in names if name not in self._hidden)
            for loaded in [*served, *self._own.values()]:
                if key in loaded.declared.records:
                    self.projects.complete(loaded.scenario.document, loaded.declared)
                    collection.put(loaded.declared.records[key])

    def _newest_first(self, names: list[str]) -> Iterator[str]:
        return (name for name in reversed(names) if name not in self._hidden)

    def _use(self, name: str) -> LoadedScenario:
        if name not in self._used:
            scenario = self._catalog.scenarios[name]
            with self._account.clock.backdated(self._began_at - self._catalog.age(name)):
                declared = declare(scenario, self._account)
            for key in self._deleted:
                declared.records.pop(key, None)
            loaded = self._used[name] = LoadedScenario(scenario, NO_SETTINGS, declared)
            self._faults.arm(scenario.document.faults, scenario, loaded.holds, is_from_setup=True)
        return self._used[name]

    def _take_out(self, name: str) -> LoadedScenario | None:
        if name in self._catalog.scenarios:
            self._hidden.add(name)
        return self._own.pop(name, None) or self._used.pop(name, None)

    def _withdraw(self, name: str) -> None:
        if withdrawn := self._take_out(name):
            withdrawn.declared.withdraw()
            for loaded in self._own.values():  # Other scenarios may declare the same ids.
                loaded.declared.install()
            self._install_projects()


def _changed_by_client(declared: DeclaredRecords) -> Records:
    """The stored records under the declared ids that the client has updated or archived."""
    stored = {key: key[0].find(key[1]) for key in declared.records}
    return {key: each for key, each in stored.items() if each and each.updated_at > each.created_at}


def _store_declarations(scenario: Scenario) -> dict[tuple[str, str], object]:
    """What a scenario says of each file, memory store and vault, by collection's noun and id."""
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
