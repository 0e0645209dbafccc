"""What the names in a template stand for while a script runs."""

from collections.abc import Callable, Iterator
from typing import Any

from emulator.base import limits
from emulator.base.errors import ScenarioError, Where
from emulator.base.text import quoted
from emulator.scenario.json_values import as_text, read_field
from emulator.scenario.templates import Lookup, NoValueError, OfCopies

Find = Callable[[str, Where], list[str] | None]
"""The text of a name, or None if it has none. The reports of copies are several."""


def readings(name: str) -> Iterator[tuple[str, str | None]]:
    """Each way to split it into a value's name and a path, since an agent's name may hold dots."""
    yield name, None
    for index in reversed(range(len(name))):
        if name[index] == ".":
            yield name[:index], name[index + 1 :]


def lookup_in(find: Find, owner: str) -> Lookup:
    """For the templates of one step, which share a limit."""
    expanded = 0

    def lookup(name: str, where: Where) -> Any:
        nonlocal expanded
        value = _value(find, owner, name, where)
        expanded += len(as_text(value))
        if expanded > limits.STEP_CHARACTERS:
            problem = f"templates expand to more than {limits.STEP_CHARACTERS} characters"
            raise ScenarioError.at(where, f"limit reached: {problem}")
        return value

    return lookup


def _value(find: Find, owner: str, template: str, where: Where) -> Any:
    for name, path in readings(template):
        if (texts := find(name, where)) is None:
            continue
        if path is None:
            return "\n".join(filter(None, texts))
        fields = OfCopies(read_field(name, text, path, where) for text in texts)
        return fields if len(fields) > 1 else fields[0]
    raise NoValueError.at(where, f"{quoted(owner)} has no value <<{template}>> yet")
