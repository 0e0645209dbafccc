"""Steps that are given while a turn runs. Their text is final, so it holds no templates."""

from emulator.base.errors import Where
from emulator.scenario.fields import validate
from emulator.scenario.nodes import Mapping, Node, Sequence, Verbatim, from_data
from emulator.scenario.steps import Branch, Step


def read_steps(steps: list[object], source: str) -> list[Step]:
    where = Where(source, 0)
    script = Sequence(where, (_verbatim(from_data(step, source)) for step in steps))
    return validate(Branch, Mapping(where, [("script", script)])).script


def _verbatim(node: Node) -> Node:
    if isinstance(node, Mapping):
        return Mapping(node.where, ((key, _verbatim(value)) for key, value in node.items()))
    if isinstance(node, Sequence):
        return Sequence(node.where, map(_verbatim, node))
    return Verbatim(node, node.where, node.value)
