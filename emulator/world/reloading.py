"""A new version of a scenario, in a world that is in use."""

from emulator.scenario.model import DeclaredResource, Scenario
from emulator.world.world import World


def reload(world: World, scenario: Scenario) -> None:
    """Load it, but keep what the client has put in the stores that it declares as before."""
    wanted, kept = _declarations(scenario), {}
    # The record in use may be another scenario's, where one extends the other.
    for loaded in world.library.loaded.values():
        declared = _declarations(loaded.scenario)
        for (collection, key), record in loaded.declared.stored.items():
            unchanged = key in wanted and declared.get(key) == wanted[key]
            if unchanged and collection.find(key) is record:
                kept[collection, key] = record
    world.load(scenario)
    new = world.library.loaded[scenario.name]
    new.declared.stored |= kept
    world.activate(new)


def _declarations(scenario: Scenario) -> dict[str, object]:
    document = scenario.document
    parts: list[DeclaredResource] = [*document.files, *document.memory_stores, *document.vaults]
    return {part.id: vars(part) | {"where": None} for part in parts}
