"""The base of the scenario's models, and the kinds of value that they hold.

Validators take nodes rather than plain data, so every problem has a line. Building them is much of
the time that a server takes to start, so each is built once, and only if a file needs it.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical, nearest, quoted, suggest
from emulator.scenario.nodes import Flawed, Mapping, Node, Scalar, Sequence, flaw_in, is_left_empty
from emulator.scenario.templates import Template

NOWHERE = Where("<defaults>", 0)
WRITTEN_AS = "written_as"

PartReader = Callable[[Node, list[Problem]], object]

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_SECONDS = 366 * 86400


class InvalidError(ValueError):
    """Raised in a validator; pydantic collects these, so that all are reported at once."""

    def __init__(self, where: Where, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(where, message)


def pass_on(node: Node | None) -> None:
    """Fail with the problem that the reader has found here, if it has."""
    if isinstance(node, Flawed):
        raise InvalidError(node.where, node.problem.message)


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return quoted(node)
    return "a mapping" if isinstance(node, Mapping) else "a list"


def expected(what: str, node: Node) -> InvalidError:
    if isinstance(node, Flawed):
        return InvalidError(node.where, node.problem.message)
    return InvalidError(node.where, f"expected {what}, not {describe(node)}")


def reads(reader: Callable[[Node], object], written_as: Any) -> GetPydanticSchema:
    """Read a node with `reader`. `written_as` is the type that editors should expect."""

    def read(node: Node, _: list[Problem]) -> object:
        pass_on(flaw_in(node))
        return reader(node)

    return reads_parts(read, written_as)


def reads_parts(reader: PartReader, written_as: Any) -> GetPydanticSchema:
    """The same, for a reader that goes on past a flaw, and is given the list of problems."""
    return GetPydanticSchema(lambda *_: _schema(reader, written_as))


def _schema(reader: PartReader, written_as: Any) -> CoreSchema:
    """Unlike `PlainValidator`, this leaves `written_as` unbuilt until the JSON Schema is wanted."""
    return core_schema.with_info_plain_validator_function(
        lambda node, info: reader(node, info.context), metadata={WRITTEN_AS: written_as}
    )


class Part(BaseModel):
    """A mapping in a scenario."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")
    short_key: ClassVar[str | None] = None
    """The key that a bare value stands for."""

    where: Annotated[Where, reads_parts(lambda where, _: where, Any)]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """As another part's field, call this one's validator rather than build a copy of it."""
        return _schema(cls.read, cls) if handler.field_name else handler(source)

    @classmethod
    def read(cls, node: Node, problems: list[Problem]) -> Self:
        """What is wrong but can be read past is added to `problems`."""
        return cls.model_validate(node, context=problems)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items() if name != "where"]

    @classmethod
    def expand(cls, node: Node) -> Node:
        """Turn a short form into the mapping that it stands for."""
        if cls.short_key and not isinstance(node, Mapping):
            return Mapping(node.where, [(cls.short_key, node)])
        return node

    @classmethod
    def _advice(cls, unknown: str) -> str:
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Part) and unknown in type(field.default).model_fields:
                return f'it belongs under "{name}"'
        return suggest(unknown, cls.keys())

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, node: Node, info: ValidationInfo) -> dict[str, Any]:
        node, keys = cls.expand(node), cls.keys()
        if not isinstance(node, Mapping):
            raise expected(f"a mapping with the keys {', '.join(keys)}", node)
        problems = cast(list[Problem], info.context)
        data: dict[str, Any] = {key: node[key] for key in keys if key in node}
        may_be_stray = False
        for key, where in node.key_places().items():
            may_be_stray |= is_left_empty(node[key])
            if key in keys:
                continue
            # Read it as what was meant, or that key would be reported as missing too.
            if meant := nearest(key, keys):
                data.setdefault(meant, node[key])
            if not may_be_stray or (meant and not is_left_empty(node[key])):
                problems.append(Problem(where, f"unknown key {quoted(key)}; {cls._advice(key)}"))
        for name, field in cls.model_fields.items():
            if name != "where" and field.is_required() and (field.alias or name) not in data:
                raise InvalidError(node.where, f"{quoted(field.alias or name)} is required here")
        return data | {"where": node.where}


PartT = TypeVar("PartT", bound=Part)


def validate(model: type[PartT], node: Node) -> PartT:
    problems: list[Problem] = []
    part = examine(model, node, problems)
    if part is None or problems:
        raise ScenarioError(problems)
    return part


def examine(model: type[PartT], node: Node, problems: list[Problem]) -> PartT | None:
    """The part, less the keys that are unsound, if it can do without them."""
    try:
        return model.read(node, problems)
    except ValidationError as failure:
        problems += (_problem(error, node.where) for error in failure.errors())
        unsound = {error["loc"][0] for error in failure.errors() if error["loc"]}
    if not isinstance(node, Mapping):
        return None
    rest = ((k, v) for k, v in node.items() if nearest(k, model.keys()) not in unsound)
    try:
        return model.read(Mapping(node.where, rest), [])
    except ValidationError:
        return None


def or_else(stand_in: Callable[[Node], object]) -> WrapValidator:
    """Note a value's problems and go on with a stand-in, so that they hide no others."""

    def check(node: Node, read: Callable[[Node], object], info: ValidationInfo) -> object:
        try:
            return read(node)
        except ValidationError as failure:
            problems = cast(list[Problem], info.context)
            problems += (_problem(error, node.where) for error in failure.errors())
            return stand_in(node)

    return WrapValidator(check)


def _problem(error: ErrorDetails, fallback: Where) -> Problem:
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InvalidError):
        return cause.problem
    node = error["input"]
    if error["type"] in ("list_type", "dict_type"):
        return expected("a list" if error["type"] == "list_type" else "a mapping", node).problem
    return Problem(getattr(node, "where", fallback), error["msg"])


def one_of(what: str, literal: Any) -> GetPydanticSchema:
    choices = get_args(literal)

    def check(node: Node) -> str:
        if (word := _name(node)) not in choices:
            raise InvalidError(
                node.where, f"unknown {what} {quoted(word)}; {suggest(word, choices)}"
            )
        return word

    return reads(check, literal)


def integer(minimum: int, maximum: int) -> GetPydanticSchema:
    def check(node: Node) -> int:
        value = node.value if isinstance(node, Scalar) else None
        if type(value) is not int or not minimum <= value <= maximum:
            raise expected(f"a whole number from {minimum} to {maximum}", node)
        return value

    return reads(check, int)


def as_list(node: Node) -> Sequence:
    return node if isinstance(node, Sequence) else Sequence(node.where, [node])


def _one_or_more(node: Node) -> Sequence:
    if not (items := as_list(node)):
        raise InvalidError(node.where, "the list is empty")
    return items


def _string(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise expected("text", node)
    return str(node)


def _name(node: Node) -> str:
    if not isinstance(node, Scalar) or not node.strip():
        raise expected("a name", node)
    if Template(node).names():
        raise InvalidError(node.where, f"a name cannot hold a template: {quoted(node)}")
    return canonical(str(node))


def read_text(node: Node) -> Template:
    if isinstance(node, Sequence):
        raise InvalidError(node.where, 'expected text, not a list; quote text that starts with "["')
    if isinstance(node, Scalar) and node.value is None:
        raise InvalidError(node.where, "null is no text; quote it to mean the word")
    if isinstance(node, Scalar) and not node:
        raise InvalidError(node.where, "the text is empty")
    return Template(node)


def _mapping(node: Node) -> Mapping:
    if not isinstance(node, Mapping):
        raise expected("a mapping", node)
    return node


def _flag(node: Node) -> bool:
    if not isinstance(node, Scalar) or not isinstance(node.value, bool):
        raise expected("true or false", node)
    return node.value


def _duration(node: Node) -> float:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+(?:e-[0-9]+)?) ?(ms|s|m|h|d)?", _string(node))
    if not match or (seconds := float(match[1]) * _UNITS[match[2] or "s"]) > _LONGEST_SECONDS:
        raise expected("a duration of up to a year, such as 250ms, 2s or 5m", node)
    return seconds


SCALAR = str | float | bool
ONE_OR_MORE = BeforeValidator(_one_or_more)

String = Annotated[str, reads(_string, SCALAR)]
Name = Annotated[str, reads(_name, SCALAR)]
Text = Annotated[Template, reads(read_text, SCALAR | dict[str, Any])]
Object = Annotated[Template, reads(lambda node: Template(_mapping(node)), dict[str, Any])]
RawMapping = Annotated[Mapping, reads_parts(lambda node, _: _mapping(node), dict[str, Any])]
Flag = Annotated[bool, reads(_flag, bool)]
Duration = Annotated[float, reads(_duration, str | float)]
