"""The scenarios that a world has loaded, and which of them a new session takes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any

from emulator.base.errors import ApiError
from emulator.base.text import canonical, nearest, quoted, suggest
from emulator.engine.holds import Holds
from emulator.resources.account import Account
from emulator.resources.collection import Collection
from emulator.scenario.loading import Source, build
from emulator.scenario.model import ANY_AGENT, DeclaredResource, Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings, layer
from emulator.world.scenarios.declared import Declared, declare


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
    def __init__(self, account: Account, defaults: Settings, overrides: Settings) -> None:
        self._account, self._defaults, self._overrides = account, defaults, overrides
        self.loaded: dict[str, Loaded] = {}
        """In the order of their last loading or activation."""
        self.taken_turns: set[int] = set()
        """The `id` of each turn that a message has taken."""

    @property
    def preferred(self) -> Loaded:
        return next(reversed(self.loaded.values()), None) or nothing_loaded()

    @property
    def scenarios(self) -> dict[str, Scenario]:
        return {name: loaded.scenario for name, loaded in self.loaded.items()}

    @property
    def holds(self) -> set[str]:
        return {name for loaded in self.loaded.values() for name in loaded.scenario.holds}

    def settings(self, loaded: Loaded) -> Settings:
        layers = [loaded.scenario.document, self._overrides, loaded.overrides]
        return reduce(layer, layers, self._defaults)

    def configure(self, overrides: Settings) -> None:
        self._overrides = layer(self._overrides, overrides)
        if overrides.seed is not None:
            self._account.ids.seed = overrides.seed

    def load(self, scenario: Scenario, overrides: Settings) -> Loaded:
        loaded = Loaded(scenario, overrides, declare(scenario, self._account))
        self.unload(scenario.name)
        self.activate(loaded)
        return loaded

    def activate(self, loaded: Loaded) -> None:
        self.loaded.pop(loaded.scenario.name, None)
        self.loaded[loaded.scenario.name] = loaded
        loaded.declared.install()
        self._account.ids.seed = self.settings(loaded).seed

    def unload(self, name: str) -> None:
        if unloaded := self.loaded.pop(name, None):
            unloaded.declared.withdraw()
            for loaded in self.loaded.values():  # They may declare some of the same ids.
                loaded.declared.install()

    @contextmanager
    def keeping_stores(self, scenario: Scenario) -> Iterator[None]:
        """Around loading a new version: the stores that it declares as before stay as they are."""
        wanted, kept = _stores(scenario), {}
        # The record in use may be another scenario's, where one extends the other.
        for loaded in self.loaded.values():
            declared = _stores(loaded.scenario)
            for (collection, record_id), record in loaded.declared.records.items():
                key = collection.noun, record_id
                unchanged = key in wanted and declared.get(key) == wanted[key]
                if unchanged and collection.find(record_id) is record:
                    kept[collection, record_id] = record
        yield
        new = self.loaded[scenario.name]
        new.declared.records |= kept
        self.activate(new)

    def delete(self, collection: Collection[Any], record_id: str) -> None:
        """Delete a record of a kind that can be declared, so that no scenario brings it back."""
        collection.remove(collection.get(record_id))
        for loaded in self.loaded.values():
            loaded.declared.records.pop((collection, record_id), None)

    def find(self, name: str) -> Loaded | None:
        return self.loaded.get(canonical(name))

    def named(self, name: str, status: int = 404) -> Loaded:
        if canonical(name) not in self.loaded:
            hint = f"no scenario {quoted(name)} is loaded; {suggest(name, self.loaded)}"
            raise ApiError(status=status, hint=hint)
        return self.loaded[canonical(name)]

    def choose(self, agent_name: str, named: Loaded | None) -> Loaded:
        candidates = [named] if named else list(reversed(self.loaded.values()))
        for wanted in (agent_name, ANY_AGENT):
            for loaded in candidates:
                if loaded.scenario.key_for(wanted):
                    return loaded
        entries = {k: e for each in candidates for k, e in each.scenario.document.agents.items()}
        closest = nearest(agent_name, entries, cutoff=0) or next(iter(entries))
        lacks = f"scenario {quoted(named.scenario.name)} has no" if named else "no scenario has an"
        raise ApiError(
            hint=f"{lacks} entry for the agent {quoted(agent_name)}; the nearest is "
            f"{quoted(closest)} at {entries[closest].where}"
        )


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
