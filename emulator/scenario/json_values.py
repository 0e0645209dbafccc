"""Results, reports and messages that hold JSON: reading a field, and matching some."""

import json
from typing import Any

from pydantic_core import from_json

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import check_finite

_SHOWN = 200


def parse(text: str) -> Any:
    """Raises `ValueError`, also for what no event could carry on, such as NaN."""
    value = from_json(text.removeprefix("\ufeff"), allow_inf_nan=False)
    check_finite(value)
    return value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def excerpt(text: str) -> str:
    """Without quotes, which JSON has enough of."""
    return (text if len(text) <= _SHOWN else text[:_SHOWN] + "...") or "(empty)"


def read_field(name: str, text: str, path: str, where: Where) -> Any:
    """`<<name.path>>`, where the value `name` is this text. An empty path is all of it."""
    template = f"<<{name}.{path}>>"
    try:
        value = parse(text)
    except ValueError as error:
        problem = f"{template} needs JSON, but {name} is not ({error}); it is: {excerpt(text)}"
        raise ScenarioError.at(where, problem) from None
    reached = name
    for key in path.split(".") if path else ():
        fields = _fields(value)
        if key not in fields:
            found = excerpt(json.dumps(value, ensure_ascii=False))
            problem = f"{template}: {reached} has no field {quoted(key)}{_advice(value, key)}"
            raise ScenarioError.at(where, f"{problem}; it is: {found}")
        value, reached = fields[key], f"{reached}.{key}"
    return value


def fits(pattern: Any, value: Any) -> bool:
    """An object may have more fields than the pattern. A list must have just as many items."""
    if isinstance(pattern, dict | list):
        if type(value) is not type(pattern):
            return False
        wanted, found = _fields(pattern), _fields(value)
        if isinstance(pattern, list) and len(wanted) != len(found):
            return False
        return all(key in found and fits(each, found[key]) for key, each in wanted.items())
    if isinstance(pattern, str):
        return isinstance(value, str) and canonical(pattern) == canonical(value)
    return bool(pattern == value) and isinstance(pattern, bool) == isinstance(value, bool)


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return {canonical(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def _advice(value: Any, key: str) -> str:
    if "[" in key:
        return " (write a list's item as in items.0)"
    return f" ({suggest(key, value)})" if isinstance(value, dict) and value else ""
