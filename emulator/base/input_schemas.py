"""Checking a tool's input against the JSON Schema that the client declared for it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from emulator.base.patterns import Pattern
from emulator.base.wire import Json

if TYPE_CHECKING:  # jsonschema is slow to import, and many scenarios call no custom tool.
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

FormatTest = Callable[[str, str], bool]
"""Whether a text, the second argument, fits the format, encoding or media type of this name."""

_LONGEST_MESSAGE = 200
_FORMATS = ("format", "contentEncoding", "contentMediaType")
_FOREIGN_SYNTAX = re.compile(
    r"\\[ux]\{(?P<code>[0-9a-fA-F]{1,6})\}|\\k<(?P<name>\w+)>|\(\?<(?![=!])"
    r"|\[\^\](?![^[]*\])"  # JavaScript's any character, unless it opens a set such as `[^]a]`.
    r"|\\."
)


def validator(schema: Json, fits_format: FormatTest | None = None) -> Validator:
    """A `$ref` is followed only within the schema: the default registry would fetch a URL."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    dialect = _extended(validator_for(schema, Draft202012Validator), fits_format)
    # Wherever the library meets `$schema`, it goes back to that dialect's own keywords.
    bare = {key: value for key, value in schema.items() if key != "$schema"}
    return dialect(bare, registry=Registry())


def violation(schema: Json, value: object) -> str | None:
    """How the value breaks the schema. None if it fits, or if the schema cannot be applied."""
    from jsonschema.exceptions import best_match

    try:
        error = best_match(validator(schema).iter_errors(value))  # type: ignore[arg-type]
    except Exception:  # The API takes unsound schemas, on which jsonschema may raise anything.
        return None
    if error is None:
        return None
    return f"input{error.json_path.removeprefix('$')}: {error.message[:_LONGEST_MESSAGE]}"


def python_syntax(pattern: str) -> str:
    """A schema's pattern is written for JavaScript, or by pydantic for Rust."""
    return _FOREIGN_SYNTAX.sub(_translated, pattern)


def _translated(found: re.Match[str]) -> str:
    if found["code"]:
        return rf"\U{found['code']:0>8}"
    if found["name"]:
        return f"(?P={found['name']})"
    return {"(?<": "(?P<", "[^]": r"[\s\S]", r"\z": r"\Z"}.get(found[0], found[0])


@cache
def _extended(dialect: type[Validator], fits_format: FormatTest | None) -> type[Validator]:
    """The library's patterns have no time limit, and for it 0.3 is no multiple of 0.1."""
    from jsonschema import ValidationError, validators

    def pattern(_: Validator, source: str, value: Any, __: Json) -> Iterator[ValidationError]:
        if isinstance(value, str) and _compiled(source).search(value) is None:
            yield ValidationError(f"{value!r} does not match {source!r}")

    def multiple(own: Validator, step: float, value: Any, _: Json) -> Iterator[ValidationError]:
        if own.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError(f"{value!r} is not a multiple of {step}")

    def formatted(_: Validator, name: str, value: Any, __: Json) -> Iterator[ValidationError]:
        if fits_format and isinstance(value, str) and not fits_format(name, value):
            yield ValidationError(f"{value!r} is not a {name!r}")

    keywords = {"pattern": pattern, "multipleOf": multiple} | dict.fromkeys(_FORMATS, formatted)
    extended: type[Validator] = validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    return extended


@lru_cache(256)
def _compiled(pattern: str) -> Pattern:
    return Pattern(python_syntax(pattern))
