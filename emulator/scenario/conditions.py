"""`when` and `until`: conditions on a message or a result."""

import json
from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal

from emulator.base.errors import ScenarioError
from emulator.base.patterns import Pattern, PatternError
from emulator.base.text import canonical
from emulator.scenario import json_values
from emulator.scenario.fields import SCALAR, InvalidError, reads
from emulator.scenario.nodes import Mapping, Node, Scalar, to_data


class When(ABC):
    source: str
    """As it was written, for messages."""
    names: tuple[str, ...] = ()
    """Of the values that a match gives."""

    @abstractmethod
    def match(self, text: str) -> dict[str, str] | None:
        """The values that it gives, or None if the text does not match."""

    def covers(self, other: "When") -> bool:
        """Whether it surely matches all that the other does."""
        return type(other) is type(self) and other.source == self.source


class _Substring(When):
    def __init__(self, node: Scalar) -> None:
        self.source = canonical(str(node))

    def match(self, text: str) -> dict[str, str] | None:
        return {} if self.source.casefold() in canonical(text).casefold() else None

    def covers(self, other: When) -> bool:
        return isinstance(other, _Substring) and self.match(other.source) is not None


class _Regex(When):
    def __init__(self, node: Scalar) -> None:
        self.source, self._where = str(node), node.where
        try:
            self._pattern = Pattern(canonical(self.source))
        except PatternError as error:
            raise InvalidError(node.where, str(error)) from None
        self.names = tuple(self._pattern.group_names)

    def match(self, text: str) -> dict[str, str] | None:
        try:
            return self._pattern.search(canonical(text))
        except PatternError as error:
            raise ScenarioError.at(self._where, str(error)) from None


class _Fields(When):
    def __init__(self, node: Node) -> None:
        self._pattern = to_data(node)
        self.source = json.dumps(self._pattern, ensure_ascii=False)

    def match(self, text: str) -> dict[str, str] | None:
        try:
            value = json_values.parse(text)
        except ValueError:  # Another turn or branch may be meant for it.
            return None
        return {} if json_values.fits(self._pattern, value) else None

    def covers(self, other: When) -> bool:
        return isinstance(other, _Fields) and json_values.fits(self._pattern, other._pattern)


def read_when(node: Node) -> When:
    if isinstance(node, Scalar):
        return _Substring(node)
    if isinstance(node, Mapping) and len(node) == 1:
        if isinstance(source := node.get("regex"), Scalar):
            return _Regex(source)
        if "json" in node:
            return _Fields(node["json"])
    forms = 'text to look for, {regex: "..."} or {json: {FIELD: value}}'
    raise InvalidError(node.where, f"a condition is {forms}")


Condition = Annotated[
    When, reads(read_when, SCALAR | dict[Literal["regex"], str] | dict[Literal["json"], Any])
]
