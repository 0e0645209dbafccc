"""Disorders that the real service has shown. All are off unless a scenario or a test asks."""

from typing import Annotated

from pydantic import GetPydanticSchema

from emulator.scenario.fields import Flag, Part, as_list, expected, reads
from emulator.scenario.nodes import Mapping, Node, Scalar, flaw_in


def _amount(default: int) -> GetPydanticSchema:
    """A number, or `true` for the default. 0 is off."""

    def read(node: Node) -> int:
        value = node.value if isinstance(node, Scalar) else None
        if isinstance(value, bool):
            return default * value
        if not isinstance(value, int) or value < 0:
            raise expected("true, false or a whole number", node)
        return value

    return reads(read, bool | int)


class Quirks(Part):
    idle_before_call: Flag = False
    stale_idle: Flag = False
    early_end_turn: Flag = False
    status_lag: Annotated[int, _amount(1)] = 0
    history_lag: Annotated[int, _amount(1)] = 0
    page_size: Annotated[int, _amount(5)] = 0
    event_ids_window: Annotated[int, _amount(5)] = 0
    double_echo: Flag = False
    shed_deltas: Flag = False
    unknown_events: Flag = False

    @classmethod
    def expand(cls, node: Node) -> Node:
        """`all`, `none` and a list settle every quirk; a mapping only those that it names."""
        if isinstance(node, Mapping):
            return node
        if (flaw := flaw_in(node)) is not None:
            return flaw
        named: dict[str, Node] = {}
        for item in as_list(node):
            if not isinstance(item, Scalar):
                named |= item if isinstance(item, Mapping) else {"[...]": item}
                continue
            for name in {"all": cls.keys(), "none": []}.get(item, [item]):
                named[name] = Scalar("true", item.where, True)
        off = Scalar("false", node.where, False)
        return Mapping(node.where, (dict.fromkeys(cls.keys(), off) | named).items())
