"""A value that fits a JSON Schema.

Each part is guessed from the keywords that are understood here, and then put to a real validator.
A keyword such as `not` is thus met by trying again, and an invalid value is never returned.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import count
from random import Random
from typing import Any, cast

from emulator.base import input_schemas
from emulator.base.wire import Json, encode
from emulator.scenario.improvising import strings
from emulator.scenario.improvising.formats import FORMATS
from emulator.scenario.improvising.numbers import numbers
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError

Schema = Json | bool

_ATTEMPTS = 8
_MOST_VALUES = 5000
_MOST_ITEMS = 500
_LAVISH_DEPTH = 3
"""Below this, a value has only what it must have, which ends a recursive schema."""
_MOST_DEPTH = 24
_MOST_PARTS = 200
_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties", "minProperties"),
    "array": ("items", "prefixItems", "contains", "minItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


def sample(schema: Json, seed: str | None = None, doubts: list[str] | None = None) -> Any:
    """With no seed, the value has every optional property. Raises `UnsatisfiableError`.

    `doubts` collects the places where the schema hints at a rule that it does not state.
    """
    from jsonschema import SchemaError

    # The API takes null for `properties` and `required`, which JSON Schema does not.
    schema = {key: value for key, value in schema.items() if value is not None}
    sampler = _Sampler(schema, seed, [] if doubts is None else doubts)
    try:
        return sampler.value(sampler.root, "input", depth=0)
    except UnsatisfiableError:
        raise
    except Exception as error:  # The API takes unsound schemas, on which anything may be raised.
        try:
            sampler.validator.check_schema(schema)
        except SchemaError as flaw:
            keyword = next((key for key in reversed(flaw.path) if isinstance(key, str)), "schema")
            path = flaw.json_path.replace("$", "input_schema", 1)
            raise UnsatisfiableError(keyword, path, flaw.message[:200]) from None
        keyword = "pattern" if isinstance(error, ValueError) else "$ref"
        raise UnsatisfiableError(keyword, "input", str(error)[:200]) from None


class _Sampler:
    def __init__(self, schema: Json, seed: str | None, doubts: list[str]) -> None:
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012

        self.validator = input_schemas.validator(schema, _fits_format)
        self.root, self._doubts = cast(Json, self.validator.schema), doubts
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(self.root))
        self._dice, self._is_seeded = Random(seed or 0), seed is not None
        self._values = 0

    def value(self, schema: Schema, path: str, depth: int, unlike: list[Any] | None = None) -> Any:
        from jsonschema.exceptions import best_match

        if depth > _MOST_DEPTH:
            raise UnsatisfiableError("$ref", path, "it is nested without end")
        validator, failure = self.validator.evolve(schema=schema), None
        for attempt in range(_ATTEMPTS):
            self._values += 1
            if self._values > _MOST_VALUES:
                break
            try:
                is_lavish = depth < _LAVISH_DEPTH and attempt < 2
                flat = self._flat(schema, path, attempt, is_lavish)
                for guess in self._guesses(flat, path, depth, is_lavish, 9 + 2 * len(unlike or ())):
                    if (error := best_match(validator.iter_errors(guess))) is not None:
                        place = path + error.json_path.removeprefix("$")
                        failure = failure or UnsatisfiableError(error.validator or "false", place)
                    elif guess in (unlike or ()):
                        failure = failure or UnsatisfiableError("uniqueItems", path)
                    else:
                        self._note_doubt(flat, path, guess)
                        return guess
            except UnsatisfiableError as inner:
                failure = failure or inner
        keyword = "minItems" if path.endswith("]") else "required"
        raise failure or UnsatisfiableError(keyword, path, f"the limit is {_MOST_VALUES} values")

    def _note_doubt(self, schema: Json, path: str, value: Any) -> None:
        given = [schema.get(key) for key in ("const", "default")]
        given += [each for key in ("enum", "examples") for each in _as_list(schema.get(key, []))]
        if isinstance(value, str) and value not in given and (doubt := strings.doubt(schema, path)):
            self._doubts.append(doubt)

    def _flat(self, schema: Schema, path: str, attempt: int, is_lavish: bool) -> Json:
        """With references followed, one of each set of alternatives chosen, and all merged."""
        pending, parts = [schema], list[Json]()
        while pending:
            if len(parts) > _MOST_PARTS:
                raise UnsatisfiableError("$ref", path, "it refers to itself")
            part = pending.pop()
            if isinstance(part, bool):
                continue
            parts.append(part)
            pending += part.get("allOf", ())
            if "$ref" in part:
                pending.append(self._referred(part["$ref"], path))
            for key in ("anyOf", "oneOf"):
                if (options := part.get(key)) and is_lavish:
                    pending.append(self._dice.choice(_telling(options)))
                elif options:
                    plainest = sorted(options, key=lambda each: self._references(each, path))
                    pending.append(plainest[attempt % len(options)])
            if "if" in part:
                keys = ("else",) if attempt % 2 else ("if", "then")
                pending += [part[key] for key in keys if key in part]
        return reduce(_merged, parts, {})

    def _referred(self, reference: str, path: str) -> Schema:
        from referencing.exceptions import Unresolvable

        try:
            referred: Schema = self._resolver.lookup(reference).contents
        except Unresolvable:
            raise UnsatisfiableError("$ref", path, f"the schema has no {reference}") from None
        return referred

    def _references(self, schema: Schema, path: str) -> int:
        """How many it holds. The fewer, the sooner a value for it ends."""
        if isinstance(schema, dict) and "$ref" in schema:
            return 1 + str(self._referred(schema["$ref"], path)).count("$ref")
        return str(schema).count("$ref")

    def _guesses(
        self, schema: Json, path: str, depth: int, is_lavish: bool, variety: int
    ) -> Iterator[Any]:
        if "const" in schema:
            yield schema["const"]
            return
        if "enum" in schema:
            yield from self._dice.sample(schema["enum"], len(schema["enum"])) or [None]
            return
        if isinstance(examples := schema.get("examples"), list) and examples:
            yield self._dice.choice(examples)
        if isinstance(default := schema.get("default"), str) and default:
            yield default  # It is likelier to mean something to the tool than our text is.
        for kind in _types(schema):
            if kind == "object":
                yield self._object(schema, path, depth + 1, is_lavish)
            elif kind == "array":
                yield self._array(schema, path, depth + 1, is_lavish)
            elif kind == "string" and schema.get("contentMediaType") == "application/json":
                content = schema.get("contentSchema") or {"type": "object"}
                yield encode(self.value(content, path, depth + 1)).decode()
            elif kind == "string":
                yield from strings.strings(schema, path, self._dice, variety)
            elif kind in ("integer", "number"):
                yield from numbers(schema, self._dice, variety, whole=kind == "integer")
            else:
                yield from self._dice.sample([True, False], 2) if kind == "boolean" else [None]

    def _object(self, schema: Json, path: str, depth: int, is_lavish: bool) -> Json:
        properties, value = schema.get("properties") or {}, {}
        # The tag of a union has a default, and so is not listed as required, though it is.
        tags = [
            name
            for name, part in properties.items()
            if part is not True and "const" in (part or ())
        ]
        required = list(dict.fromkeys([*(schema.get("required") or ()), *tags]))
        fewest, most = schema.get("minProperties", 0), schema.get("maxProperties", _MOST_VALUES)
        _check_size("minProperties", fewest, path)
        optional = [name for name in properties if name not in required]
        if is_lavish:
            wanted = [name for name in optional if not self._is_seeded or self._dice.random() < 0.7]
        else:
            wanted = optional[: max(0, fewest - len(required))]
        names = [*required, *wanted][: max(most, len(required))]
        dependent = schema.get("dependentRequired", {})
        required += [other for name in names for other in dependent.get(name, ())]
        is_dictionary = not properties and _extra_values(schema) not in (True, False)
        while len(names) < max(fewest, is_lavish and is_dictionary):
            names.append(self._new_key(schema, path, depth, names))
        for name in dict.fromkeys([*properties, *names, *required]):
            if name in names or name in required:
                part = properties.get(name, _extra_values(schema))
                try:
                    value[name] = self.value(part, f"{path}.{name}", depth)
                except UnsatisfiableError:
                    if name in required:
                        raise
        return value

    def _new_key(self, schema: Json, path: str, depth: int, taken: list[str]) -> str:
        rules = [{"pattern": each} for each in schema.get("patternProperties", ())][:1]
        rules += [schema["propertyNames"]] if "propertyNames" in schema else []
        if rules:
            key = {"type": "string", "allOf": rules}
            return str(self.value(key, f"{path}.key", depth, unlike=taken))
        # The schema of a `dict[int, ...]` does not say that its keys are numbers.
        return next(str(n) for n in count(len(taken) + 1) if str(n) not in taken)

    def _array(self, schema: Json, path: str, depth: int, is_lavish: bool) -> list[Any]:
        prefix, rest = schema.get("prefixItems", []), schema.get("items", True)
        if isinstance(rest, list):  # A tuple, before draft 2020-12.
            prefix, rest = rest, schema.get("additionalItems", True)
        if "contains" in schema:
            contained = {"allOf": [rest, schema["contains"]]}
            prefix = [*prefix, *[contained] * min(schema.get("minContains", 1), _MOST_ITEMS)]
        wanted = len(prefix) or (self._dice.randint(1, 2) if is_lavish else 0)
        length = max(schema.get("minItems", 0), min(wanted, schema.get("maxItems", wanted)))
        _check_size("minItems", length, path)
        items: list[Any] = []
        for index in range(length):
            part = prefix[index] if index < len(prefix) else rest
            unlike = items if schema.get("uniqueItems") else None
            items.append(self.value(part, f"{path}[{index}]", depth, unlike))
        return items


def _fits_format(name: str, text: str) -> bool:
    return name not in FORMATS or FORMATS[name].fits(text)


def _check_size(keyword: str, size: int, path: str) -> None:
    if size > _MOST_ITEMS:
        raise UnsatisfiableError(keyword, path, f"the limit is {_MOST_ITEMS}")


def _telling(options: list[Schema]) -> list[Schema]:
    types = [each.get("type") if isinstance(each, dict) else None for each in options]
    # Beside a number, a string is how pydantic says Decimal, and its bounds are not stated.
    dull = ("null", "string") if "number" in types else ("null",)
    return [each for each, kind in zip(options, types, strict=True) if kind not in dull] or options


def _types(schema: Json) -> list[str]:
    """Null comes last."""
    if "type" in schema:
        return sorted(_as_list(schema["type"]), key=lambda kind: kind == "null")
    implied = [kind for kind, keys in _IMPLIED_TYPES.items() if schema.keys() & keys]
    return [*implied, "string", "integer", "null"]


def _extra_values(schema: Json) -> Schema:
    patterned = iter(schema.get("patternProperties", {}).values())
    extra: Schema = next(patterned, schema.get("additionalProperties", True))
    return extra


def _merged(one: Json, other: Json) -> Json:
    """What a value must be like to fit both, as far as that is simple to say."""
    merged = other | one
    for key in one.keys() & other.keys():
        ours, theirs = one[key], other[key]
        if key == "properties":
            both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
            merged[key] = ours | theirs | both
        elif key == "required":
            merged[key] = list(dict.fromkeys([*ours, *theirs]))
        elif key == "pattern":
            merged[strings.ALL_PATTERNS] = strings.patterns_of(one) + strings.patterns_of(other)
        elif key == "items":
            merged[key] = {"allOf": [ours, theirs]}
        elif key == "type":
            merged[key] = list(dict.fromkeys(_as_list(ours) + _as_list(theirs)))
        elif key.startswith(("min", "exclusiveMin")):
            merged[key] = max(ours, theirs)
        elif key.startswith(("max", "exclusiveMax")):
            merged[key] = min(ours, theirs)
    return merged


def _as_list(one_or_many: Any) -> list[Any]:
    return one_or_many if isinstance(one_or_many, list) else [one_or_many]
