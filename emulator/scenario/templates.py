"""`<<name>>` in a scenario's text: plain substitution, once, with no code."""

import json
import re
from collections.abc import Callable
from typing import Any

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical
from emulator.scenario.json_values import as_text
from emulator.scenario.nodes import Mapping, Node, Scalar, Sequence, Verbatim, scalars

# The name touches both marks, which leaves a shell's `cat <<EOF >>out` alone. Only an agent's
# name, after the dot, may hold spaces.
_MARK = re.compile(r"\\<<|<<([^\s<>]+|\w+\.[^<>\n]*[^\s<>])>>")

INDEX = "index"

Lookup = Callable[[str, Where], Any]
"""A name alone stands for text, a field of one for any JSON value, and `index` for a number."""


class NoValueError(ScenarioError):
    """A lookup has nothing under the name."""


class OfCopies(list[Any]):
    """One field of each of several reports. In text, each gets a line, as whole reports do."""


class Template:
    """Text, or any JSON value, with names to fill in."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def names(self) -> list[tuple[str, Where]]:
        return [
            (canonical(mark[1]), scalar.where)
            for scalar in scalars(self.node)
            if "<<" in scalar and not isinstance(scalar, Verbatim)
            for mark in _MARK.finditer(scalar)
            if mark[1]
        ]

    def data(self, lookup: Lookup) -> Any:
        """A template that is a whole value keeps the type of its field."""
        return _render(self.node, lookup)

    def text(self, lookup: Lookup) -> str:
        if isinstance(self.node, Scalar):
            return _substitute(self.node, lookup)
        return json.dumps(self.data(lookup), ensure_ascii=False)


def with_index(lookup: Lookup, index: int) -> Lookup:
    """For a copy's task. A value that the script itself has named `index` comes first."""

    def indexed(name: str, where: Where) -> Any:
        try:
            return lookup(name, where)
        except NoValueError:
            if name != INDEX:
                raise
            return index

    return indexed


def only_text(lookup: Lookup) -> Lookup:
    return lambda name, where: _text(lookup(name, where))


def escape(value: Any) -> Any:
    """What to write so that a template gives exactly this text, or this JSON value."""
    if isinstance(value, dict):
        return {key: escape(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape(item) for item in value]
    return _MARK.sub(r"\\\g<0>", value) if isinstance(value, str) else value


def _render(node: Node, lookup: Lookup) -> Any:
    if isinstance(node, Verbatim):
        return node.value
    if isinstance(node, Mapping):
        return {str(key): _render(value, lookup) for key, value in node.items()}
    if isinstance(node, Sequence):
        return [_render(item, lookup) for item in node]
    if (mark := _MARK.fullmatch(node)) and mark[1]:
        value = lookup(canonical(mark[1]), node.where)
        return list(value) if isinstance(value, OfCopies) else value
    return _substitute(node, lookup) if isinstance(node.value, str) else node.value


def _substitute(scalar: Scalar, lookup: Lookup) -> str:
    if "<<" not in scalar or isinstance(scalar, Verbatim):
        return str(scalar)

    def replace(mark: re.Match[str]) -> str:
        return _text(lookup(canonical(mark[1]), scalar.where)) if mark[1] else "<<"

    return _MARK.sub(replace, str(scalar))


def _text(value: Any) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, OfCopies) else as_text(value)
