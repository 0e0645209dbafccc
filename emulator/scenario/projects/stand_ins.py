"""Plain bodies for the resources that no file describes."""

from collections.abc import Callable, Sequence

from emulator.base.models import DEFAULT_MODEL
from emulator.scenario.nodes import Mapping, placed
from emulator.scenario.projects.model import Definition, Kind
from emulator.schema.tools import BUILT_IN_TOOLSET

_OPENING = {"type": "user.message", "content": [{"type": "text", "text": "Start."}]}


def make_stand_in(definition: Definition, name: str) -> None:
    body: dict[str, object] = {"display_name" if definition.kind == "vault" else "name": name}
    if definition.kind == "agent":
        body |= {"model": DEFAULT_MODEL, "tools": [{"type": BUILT_IN_TOOLSET}]}
    if definition.kind == "deployment":
        body["initial_events"] = [_OPENING]
    items = ((key, placed(value, definition.where)) for key, value in body.items())
    definition.body, definition.is_stand_in = Mapping(definition.where, items), True


def fit_stand_ins(
    definitions: Sequence[Definition], make_up: Callable[[Kind, Definition], Definition]
) -> None:
    """Give stand-ins what depends on the rest of the project."""
    for each in definitions:
        for member in each.needs if "model" in each.body else ():
            if member.is_stand_in and member.kind == "agent":  # A team shares one region.
                member.body["model"] = each.body["model"]
        if each.is_stand_in and each.kind == "deployment":
            required: dict[str, Kind] = {"agent": "agent", "environment_id": "environment"}
            for key, kind in required.items():
                first = next((other for other in definitions if other.kind == kind), None)
                each.needs.append(target := first or make_up(kind, each))
                each.body[key] = placed(target.id, each.where)
