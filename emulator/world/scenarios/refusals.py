"""The API's refusal of something that a file declares, as a problem at a line of that file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from emulator.base.errors import ApiError, Problem, Where
from emulator.base.text import quoted
from emulator.scenario.nodes import Mapping, Node, Sequence, scalars

_UNKNOWN_FIELD = re.compile(r'unknown field "(.*)"')
_PATH = re.compile(r"\w+(?:\.\w+|\[\d+\])*")
_QUOTED = re.compile(r'["`]([^"`]+)["`]')


@contextmanager
def refusal_as_problem(
    body: Mapping | None,
    fallback: Where,
    problems: list[Problem],
    names: dict[str, str] | None = None,
) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        problems.append(as_problem(error, body, fallback, names or {}))


def as_problem(
    refusal: ApiError, body: Mapping | None, fallback: Where, names: dict[str, str]
) -> Problem:
    """`names` has agents' names by their ids, which may be generated and mean nothing to users."""
    message = str(refusal).replace("\nemulator:", ";")
    for record_id, name in names.items():
        message = message.replace(f"subagent {record_id} ", f"subagent {quoted(name)} ")
    where = next(_places(message, body), body.where) if body else fallback
    return Problem(where, f"the API would refuse this: {message}")


def _places(message: str, body: Mapping) -> Iterator[Where]:
    """The places that a message may mean, the likeliest first."""
    if unknown := _UNKNOWN_FIELD.search(message):
        yield from _keys_named(unknown[1], body)
    for path in _PATH.findall(message.replace("subagent", "multiagent", 1)):
        if (steps := re.findall(r"\w+", path))[0] in body:
            yield _deepest(steps, body)
    for text in _QUOTED.findall(message):
        yield from (each.where for each in scalars(body) if each == text)


def _keys_named(key: str, body: Mapping) -> Iterator[Where]:
    """The outermost first."""
    nodes: list[Node] = [body]
    for node in nodes:  # The list grows as it is searched.
        if isinstance(node, Mapping):
            yield from [node.key_places()[key]] if key in node else ()
            nodes += node.values()
        elif isinstance(node, Sequence):
            nodes += node


def _deepest(steps: list[str], node: Node) -> Where:
    """A step that leads nowhere is the name of a union's variant, or of a key that is missing."""
    where = node.where
    for step in steps:
        if isinstance(node, Mapping) and step in node:
            where, node = node.key_places()[step], node[step]
        elif isinstance(node, Sequence) and step.isdecimal() and int(step) < len(node):
            node = node[int(step)]
            where = node.where
    return where
