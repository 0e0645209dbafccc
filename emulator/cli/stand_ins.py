"""Stand-ins for the resources that an audited program knows only by their configured ids."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from emulator.base.errors import ScenarioError
from emulator.resources.collection import Collection
from emulator.scenario.loading import Source
from emulator.scenario.model import Scenario
from emulator.world.scenarios.files import build_checked
from emulator.world.world import World

_RETRIEVED = {
    "agents.retrieve": "agents",
    "environments.retrieve": "environments",
    "vaults.retrieve": "vaults",
    "memory_stores.retrieve": "memory_stores",
}


def missing_ids(worlds: Sequence[World]) -> dict[str, str]:
    """The ids for which requests have got a 404, each with its key in a scenario."""
    missing = {}
    for world in worlds:
        for entry in (each for each in world.journal.entries if each.status == 404):
            named: Iterable[tuple[str, str]] = ()
            if entry.name in _RETRIEVED:
                named = [(entry.path.rpartition("/")[2], _RETRIEVED[entry.name])]
            elif entry.name == "sessions.create":
                named = _named_in(from_json(entry.body, allow_partial=True))
            for record_id, kind in named:
                collection: Collection[Any] = getattr(world.account, kind)
                if collection.find(record_id) is None:
                    missing[record_id] = kind
    return missing


def scenario_of(ids: dict[str, str]) -> Scenario | None:
    """None if some id is not one that a scenario can declare."""
    document: dict[str, Any] = {"improvise": True}
    for record_id, kind in ids.items():
        if kind == "agents":
            document.setdefault(kind, {})[record_id] = {"id": record_id, "script": ["improvise"]}
        else:
            document.setdefault(kind, []).append(record_id)
    try:
        return build_checked([Source.from_data(document, "<stand-ins>", "stand-ins")], {})
    except ScenarioError:
        return None


def _named_in(session: Any) -> Iterator[tuple[str, str]]:
    """A 404 comes only after the body has been checked, so the fields have their types."""
    with suppress(KeyError):  # The journal keeps only the start of a large body.
        agent = session["agent"]
        yield (agent if isinstance(agent, str) else agent["id"]), "agents"
        yield session["environment_id"], "environments"
        yield from ((each, "vaults") for each in session.get("vault_ids") or ())
        for each in session.get("resources") or ():
            if each["type"] == "memory_store":
                yield each["memory_store_id"], "memory_stores"
