"""The base of every request model, and field types that several share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)
from pydantic_core import PydanticCustomError

from emulator.base.clock import parse_time
from emulator.base.wire import Json, check_finite


class Params(BaseModel):
    """Strict at every depth. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    def sent(self, field: str) -> bool:
        """Whether the client sent this key, if only as null."""
        return field in self.model_fields_set

    def dump(self) -> Json:
        return self.model_dump(exclude_none=True)


class Switch(Params):
    type: Literal["enabled", "disabled"]


BY_TYPE = Field(discriminator="type")


@dataclass(frozen=True, eq=False)
class StringMeans:
    """Reads a bare string as the object that has it under `key`, beside the `rest`."""

    key: str
    rest: dict[str, str]

    def __call__(self, value: object) -> object:
        if isinstance(value, str):
            return {self.key: value, **self.rest}
        if not isinstance(value, dict):
            raise PydanticCustomError("string_or_object", "must be a string or an object")
        return value


def string_means(key: str, **rest: str) -> BeforeValidator:
    return BeforeValidator(StringMeans(key, rest))


def _finite(value: Json) -> Json:
    try:
        check_finite(value)
    except ValueError:
        raise ValueError("holds a number that is out of range") from None
    return value


Text = Annotated[str, StringConstraints(min_length=1)]
AnyObject = Annotated[dict[str, Any], AfterValidator(_finite)]
Version = Annotated[int, Field(ge=1)]
Metadata = dict[str, str]
MetadataPatch = dict[str, str | None]
Status = Literal["running", "idle", "rescheduling", "terminated"]
Order = Literal["asc", "desc"]


# Every value in a query is a string, so these types say exactly which strings they take.


def _integer(value: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,18}", value):
        raise ValueError("must be an integer")
    return int(value)


def _boolean(value: str) -> bool:
    if value not in ("true", "false"):
        raise ValueError("must be true or false")
    return value == "true"


def _timestamp(value: str) -> int:
    try:
        return parse_time(value)
    except ValueError:
        raise ValueError("must be an RFC 3339 timestamp with a time zone") from None


def _up_to(maximum: int) -> AfterValidator:
    def check(value: int) -> int:
        if not 1 <= value <= maximum:
            raise ValueError(
                f"value must be greater than or equal to 1 and less than or equal to {maximum}"
            )
        return value

    return AfterValidator(check)


NULLABLE = object()
"""Marks a query key that SDKs type as nullable. TypeScript's sends a null as an empty value."""

QueryInt = Annotated[int, BeforeValidator(_integer)]
QueryBool = Annotated[bool, BeforeValidator(_boolean)]
QueryTime = Annotated[int, BeforeValidator(_timestamp)]
QueryVersion = Annotated[QueryInt, Field(ge=1)]
Limit100 = Annotated[QueryInt, _up_to(100)]
Limit1000 = Annotated[QueryInt, _up_to(1000)]


class PageQuery(Params):
    limit: Limit100 = 20
    page: Annotated[str | None, NULLABLE] = None

    def period(self) -> tuple[int | None, int | None]:
        """The first and the last microsecond that the list's time filters allow."""
        return None, None


class ArchivableQuery(PageQuery):
    include_archived: QueryBool = False


class InclusivePeriodQuery(PageQuery):
    gte: QueryTime | None = Field(None, alias="created_at[gte]")
    lte: QueryTime | None = Field(None, alias="created_at[lte]")

    def period(self) -> tuple[int | None, int | None]:
        return self.gte, self.lte


class PeriodQuery(InclusivePeriodQuery):
    gt: QueryTime | None = Field(None, alias="created_at[gt]")
    lt: QueryTime | None = Field(None, alias="created_at[lt]")

    def period(self) -> tuple[int | None, int | None]:
        firsts = [self.gte, None if self.gt is None else self.gt + 1]
        lasts = [self.lte, None if self.lt is None else self.lt - 1]
        return (
            max((first for first in firsts if first is not None), default=None),
            min((last for last in lasts if last is not None), default=None),
        )
