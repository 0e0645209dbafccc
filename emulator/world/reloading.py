"""A new version of a scenario, in a world that is in use."""

from collections.abc import Iterable

from emulator.scenario.model import DeclaredResource, Scenario
from emulator.world.world import World


def reload(world: World, scenario: Scenario) -> None:
    """Load it, but keep what the client has put in the stores that it declares as before."""
    wanted, kept = _declarations(scenario), {}
    # The record in use may be another scenario's, where one extends the other.
    for loaded in world.library.loaded.values():
        declared = _declarations(loaded.scenario)
        for (collection, record_id), record in loaded.declared.records.items():
            key = collection.noun, record_id
            unchanged = key in wanted and declared.get(key) == wanted[key]
            if unchanged and collection.find(record_id) is record:
                kept[collection, record_id] = record
    world.load(scenario)
    new = world.library.loaded[scenario.name]
    new.declared.records |= kept
    world.activate(new)


def _declarations(scenario: Scenario) -> dict[tuple[str, str], object]:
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
