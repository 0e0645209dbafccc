"""A scenario document as a tree in which every key and value knows where it was written."""

import sys
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, TypeAlias

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical, quoted

MAX_DEPTH = 64


class Scalar(str):
    """The text as typed. `value` is what it means where more than text is allowed."""

    where: Where
    value: str | float | None

    def __new__(cls, text: str, where: Where, value: str | float | None) -> "Scalar":
        scalar = super().__new__(cls, text)
        scalar.where, scalar.value = where, value
        return scalar

    @classmethod
    def text(cls, text: str, where: Where) -> "Scalar":
        return cls(text, where, str(text))


class Verbatim(Scalar):
    """Text that is final: what looks like a template in it is none."""


class Flawed(Scalar):
    """Stands where a value could not be read, so that the rest can still be checked.

    Whatever meets it reports its `problem` again, and no other. Its text holds what was written.
    """

    problem: Problem

    @classmethod
    def of(cls, problem: Problem, written: str) -> "Flawed":
        flawed = cls(written, problem.where, written)
        flawed.problem = problem
        return flawed


class Mapping(dict[str, "Node"]):
    def __init__(self, where: Where, items: Iterable[tuple[str, "Node"]] = ()) -> None:
        super().__init__((Scalar.text(key, getattr(key, "where", where)), v) for key, v in items)
        self.where = where

    def key_places(self) -> dict[str, Where]:
        return {str(key): getattr(key, "where", self.where) for key in self}


class Sequence(list["Node"]):
    def __init__(self, where: Where, items: Iterable["Node"] = ()) -> None:
        super().__init__(items)
        self.where = where


Node: TypeAlias = Scalar | Mapping | Sequence


def scalars(node: Node) -> Iterator[Scalar]:
    """The values at every depth."""
    if isinstance(node, Scalar):
        yield node
    else:
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from scalars(child)


def words(node: Node) -> str:
    """All its keys and values as one text, in which to look for a name."""
    if isinstance(node, Mapping):
        return "{" + " ".join(f"{key} {words(value)}" for key, value in node.items()) + "}"
    return " ".join(map(words, node)) if isinstance(node, Sequence) else str(node)


def flaw_in(node: Node) -> Flawed | None:
    return next((each for each in scalars(node) if isinstance(each, Flawed)), None)


def is_left_empty(node: Node) -> bool:
    """Whether its key has no value. The keys after that may lack the indent to be that value."""
    return isinstance(node, Flawed) and not node


def to_data(node: Node) -> Any:
    if isinstance(node, Mapping):
        return {str(key): to_data(value) for key, value in node.items()}
    if isinstance(node, Sequence):
        return [to_data(item) for item in node]
    return node.value


def from_data(data: object, source: str, path: tuple[str, ...] = ()) -> Node:
    where = Where(f"{source} {''.join(path).removeprefix('.')}".rstrip(), 0)
    if len(path) > MAX_DEPTH:
        raise ScenarioError.at(Where(source, 0), f"nested more than {MAX_DEPTH} levels deep")
    match data:
        case dict():
            return Mapping(where, _entries(data, source, path))
        case list() | tuple():
            return Sequence(
                where, (from_data(item, source, (*path, f"[{i}]")) for i, item in enumerate(data))
            )
        case None:
            return Scalar("null", where, None)
        case bool():
            return Scalar(str(data).lower(), where, data)
        case int() | float() if abs(data) <= sys.float_info.max:
            return Scalar(str(data), where, data)
        case str() if data.encode(errors="ignore").decode() != data:
            raise ScenarioError.at(where, f"{quoted(data)} holds half a character")
        case str() | date():
            return Scalar.text(str(data), where)
    raise ScenarioError.at(where, f"this {type(data).__name__} has no form in JSON")


def placed(data: object, where: Where) -> Node:
    """Plain data that a file implies, as if all of it had been written at one place."""
    if isinstance(data, dict):
        return Mapping(where, ((key, placed(value, where)) for key, value in data.items()))
    if isinstance(data, list):
        return Sequence(where, (placed(item, where) for item in data))
    assert isinstance(data, str | int)
    return Scalar(str(data), where, data)


def _entries(
    data: dict[object, object], source: str, path: tuple[str, ...]
) -> Iterator[tuple[str, Node]]:
    """Keys are held to the same rules as those of a file."""
    seen = set()
    for written, value in data.items():
        key = from_data(written, source, path)
        if not isinstance(key, Scalar):
            raise ScenarioError.at(key.where, "a key must be text")
        if canonical(key) in seen:
            raise ScenarioError.at(key.where, f"duplicate key {quoted(key)}")
        seen.add(canonical(key))
        yield key, from_data(value, source, (*path, f".{key}"))


def merge(base: Node, override: Node) -> Node:
    """Mappings merge key by key, at every depth. Anything else is replaced."""
    if not (isinstance(base, Mapping) and isinstance(override, Mapping)):
        return override
    merged = Mapping(override.where, base.items())
    for key, value in override.items():
        merged[key] = merge(base[key], value) if key in base else value
    return merged
