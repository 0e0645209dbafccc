"""Inputs that the improviser makes up for a tool's schema."""

import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pytest
from pydantic import (
    UUID4,
    AwareDatetime,
    Base64Str,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyAddress,
    NegativeFloat,
    PositiveInt,
)

from emulator.base.input_schemas import validator
from emulator.scenario.improvising.samples import sample
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError

SEEDS = [None, *map(str, range(6))]


class Plain(BaseModel):
    model_config = ConfigDict(extra="forbid")
    query: str
    limit: int
    ratio: float
    exact: bool
    anything: Any


class Bounded(BaseModel):
    age: int = Field(gt=17, lt=20)
    debt: NegativeFloat
    share: float = Field(gt=0.25, lt=0.26)
    price: float = Field(ge=0.05, le=0.95, multiple_of=0.05)
    dozens: int = Field(ge=10**12, multiple_of=12)
    code: str = Field(min_length=40, max_length=40)
    initial: str = Field(max_length=1)


class Patterned(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d{4}$")
    slug: str = Field(pattern=r"^[a-z0-9]+(?:-[a-z0-9]+)*$", max_length=12)
    token: str = Field(pattern=r"^tok_[^\W_]+$", min_length=32, max_length=32)
    url: str = Field(pattern=r"^https://", min_length=20)


class Colour(Enum):
    RED = "red"
    GREEN = "green"


class Priority(IntEnum):
    LOW = 10
    HIGH = 20


class Choices(BaseModel):
    colour: Colour = Field(description="A reference with a sibling.")
    priority: Priority = Priority.LOW
    mode: Literal["fast", 3, None]
    version: Literal[2]


class Times(BaseModel):
    at: AwareDatetime
    since: datetime | None
    day: date
    hour: time
    within: timedelta


class Formats(BaseModel):
    id: UUID
    request: UUID4
    link: HttpUrl
    four: IPv4Address
    six: IPv6Address
    either: IPvAnyAddress
    network: IPv4Network
    path: Path
    blob: Base64Str


class Line(BaseModel):
    quantity: PositiveInt
    amount: Decimal = Field(gt=100, max_digits=5, decimal_places=2)


class Order(BaseModel):
    lines: list[Line] = Field(min_length=3, max_length=4)
    reference: str = Field(alias="order-reference", examples=["ORD-1"])


class Point(NamedTuple):
    x: float
    y: float


class Collections(BaseModel):
    colours: set[Colour] = Field(min_length=2)
    tags: frozenset[str] = Field(min_length=12)
    ids: set[UUID] = Field(min_length=12)
    pair: tuple[int, str]
    point: Point
    grid: list[list[list[list[int]]]]


class Dictionaries(BaseModel):
    counts: dict[int, PositiveInt] = Field(min_length=2)
    by_colour: dict[Colour, Line]
    headers: dict[Annotated[str, Field(pattern="^x-[a-z]+$")], str] = Field(min_length=2)
    extra: dict[str, Any]


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(le=9)


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    good: bool


class Unions(BaseModel):
    pet: Cat | Dog = Field(discriminator="kind")
    key: int | str | list[str]
    note: str | None = None


class Tree(BaseModel):
    name: str
    children: list["Tree"]


class Chain(BaseModel):
    left: "Chain | None"
    right: "Chain | None"


class Number(BaseModel):
    value: int


class Sum(BaseModel):
    left: "Sum | Number"
    right: "Number | Sum"


class Empty(BaseModel):
    pass


MODELS = [Plain, Bounded, Patterned, Choices, Times, Formats, Order, Collections, Dictionaries]
MODELS += [Unions, Tree, Chain, Sum, Empty]


@pytest.mark.parametrize("model", MODELS)
def test_an_input_is_valid_for_the_model_whose_schema_it_was_made_from(model):
    schema = model.model_json_schema()
    for seed in SEEDS:
        model.model_validate_json(json.dumps(sample(schema, seed)), strict=True)


def with_property(schema):
    return {"type": "object", "properties": {"x": schema}, "required": ["x"]}


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [{"type": "integer", "minimum": 50}, {"minimum": 70, "maximum": 71}]},
        {"allOf": [with_property({"type": "string"}), with_property({"minLength": 30})]},
        {"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 0}, {"type": "boolean"}]},
        {"type": "integer", "not": {"enum": [1, 2, 3, 4, 5, 6, 7]}},
        {"type": ["null", "array"], "contains": {"const": 5}, "minItems": 2},
        {"required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"properties": {"a": {}, "b": {}, "c": {}}, "maxProperties": 1},
        {"properties": {"never": False}},
        {"if": with_property({"const": 1}), "then": {"required": ["y"]}, "else": False},
        {"type": "string", "pattern": r"^\p{Greek}+$", "examples": ["αβ"]},
        {"type": "string", "examples": [5], "default": "too long", "maxLength": 3},
        True,
    ],
)
def test_an_input_fits_keywords_that_pydantic_does_not_write(schema):
    for seed in SEEDS[:4]:
        validator(with_property(schema)).validate(sample(with_property(schema), seed))


def test_with_no_seed_every_property_has_a_telling_value():
    value = sample(Unions.model_json_schema())
    assert list(value) == ["pet", "key", "note"]
    assert re.fullmatch(r"note-\d", value["note"])
    assert sample(Order.model_json_schema())["order-reference"] == "ORD-1"


def test_the_nulls_that_the_api_takes_in_a_schema_mean_nothing():
    assert sample({"type": "object", "properties": None, "required": None}) == {}


def test_an_input_follows_from_the_seed():
    schema = Patterned.model_json_schema()
    assert sample(schema, "1") == sample(schema, "1")
    assert len({json.dumps(sample(schema, seed)) for seed in SEEDS}) == len(SEEDS)


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"type": "integer", "minimum": 5, "maximum": 4}, '"maximum" at input.x'),
        ({"type": "string", "minLength": 5, "maxLength": 4}, '"minLength" at input.x'),
        ({"type": "string", "format": "uuid", "maxLength": 4}, '"maxLength" at input.x'),
        ({"type": "string", "minLength": 10**9}, '"minLength" at input.x'),
        ({"allOf": [{"pattern": "^a"}, {"pattern": "^b"}], "type": "string"}, '"pattern" at input'),
        ({"type": "string", "format": "date", "pattern": "^x+$"}, '"pattern" at input.x'),
        ({"type": "string", "pattern": "("}, '"pattern" at input'),
        ({"type": "array", "minItems": 10**9}, '"minItems" at input.x'),
        ({"items": {"type": "boolean"}, "type": "array", "minItems": 3, "uniqueItems": True},
         '"uniqueItems" at input.x[2]'),
        ({"type": "object", "minProperties": 10**9}, '"minProperties" at input.x'),
        ({"type": "string", "pattern": "^(a{99}){99}$"}, '"pattern" at input.x'),
        ({"enum": []}, '"enum" at input.x'),
        ({"not": {}}, '"not" at input.x'),
        ({"$ref": "#/$defs/Missing"}, '"$ref" at input.x (the schema has no #/$defs/Missing)'),
        ({"$ref": "#"}, '"$ref" at input.x.x'),
        ({"$ref": "#/properties/x"}, '"$ref" at input.x (it refers to itself)'),
        ({"type": "text"}, '"type" at input_schema.properties.x.type'),
        ({"type": "integer", "minimum": "one"}, '"minimum" at input_schema.properties.x.minimum'),
    ],
)  # fmt: skip
def test_a_schema_that_nothing_fits_names_the_keyword(schema, named):
    with pytest.raises(UnsatisfiableError, match=re.escape(named)):
        sample(with_property(schema))
