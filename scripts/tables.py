"""Write the tables of routes and event types, and the status diagram, into docs/ from the code.

Usage: .venv/bin/python scripts/tables.py
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from emulator.engine.routing import MIRRORING, Mirroring
from emulator.engine.transitions import TRANSITIONS
from emulator.schema.events import EventType
from emulator.server.api.routes import GROUPS, router

DOCS = Path(__file__).resolve().parent.parent / "docs"
STREAM_ONLY = ("event_delta", "event_start", "session.deleted")


def routes() -> str:
    resources: dict[str, dict[str, str]] = defaultdict(dict)
    for route in (route for group in GROUPS for route in router(group).routes if route.name):
        resource, _, method = route.name.rpartition(".")
        resources[resource][method] = route.path
    rows = [
        (f"`{resource}`", f"`{posixpath.commonpath(list(paths.values()))}`", _names(paths))
        for resource, paths in sorted(resources.items())
    ]
    return _table(("Resource", "Under", "Methods"), rows)


def events() -> str:
    stored = get_args(EventType)
    # Many of the types that are never mirrored are the primary's alone, so no child is named.
    places = {route: route.value for route in Mirroring} | {
        Mirroring.OWN: "its own thread's stream only"
    }
    rows = [
        (place, _names(each for each in stored if MIRRORING.get(each, Mirroring.OWN) is route))
        for route, place in places.items()
    ]
    rows.append(("its own thread's stream only, and in no history", _names(STREAM_ONLY)))
    return _table(("Shown on", "Event types"), rows)


def statuses() -> str:
    arrows = [
        f"    {state.value} --> {after.value}: {change.value}\n"
        for state, changes in TRANSITIONS.items()
        for change, after in changes.items()
    ]
    return f"```mermaid\nstateDiagram-v2\n    [*] --> idle\n{''.join(arrows)}```\n"


PAGES = {DOCS / "reference/fidelity.md": (routes, events), DOCS / "architecture.md": (statuses,)}


def refreshed(path: Path) -> str:
    page = path.read_text("utf-8")
    for part in PAGES[path]:
        start, end = f"<!-- generated: {part.__name__} -->\n", f"<!-- end: {part.__name__} -->\n"
        page = page[: page.index(start)] + start + part() + page[page.index(end) :]
    return page


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ("---",) * len(head), *rows])


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(refreshed(each), "utf-8")
