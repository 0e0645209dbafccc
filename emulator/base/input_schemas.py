"""Checking a tool's input against the JSON Schema that the client declared for it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from emulator.base.patterns import Pattern
from emulator.base.wire import Json

if TYPE_CHECKING:  # jsonschema is slow to import, and many scenarios call no custom tool.
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_LONGEST_MESSAGE = 200


def validator(schema: Json) -> Validator:
    """It follows a `$ref` only within the schema: the default registry would fetch a URL."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    dialect = _with_timed_patterns(validator_for(schema, Draft202012Validator))
    return dialect(schema, registry=Registry())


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


@cache
def _with_timed_patterns(dialect: type[Validator]) -> type[Validator]:
    from jsonschema import ValidationError, validators

    def pattern(_: Validator, source: str, value: Any, __: Json) -> Iterator[ValidationError]:
        if isinstance(value, str) and Pattern(source).search(value) is None:
            yield ValidationError(f"{value!r} does not match {source!r}")

    extended: type[Validator] = validators.extend(dialect, {"pattern": pattern})  # type: ignore[no-untyped-call]
    return extended
