"""Requests with which a test runner explores a test."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import Params, Text
from emulator.schema.control import FailOn

DEFAULT_RUNS = 100


class ExplorationCreate(Params):
    runs: Annotated[int, Field(ge=1, le=1_000_000)] = DEFAULT_RUNS
    cuts: bool = False
    deep: bool = True
    skip: list[Text] = Field(default=[])
    fatal: bool = False
    first: list[Text] = Field(default=[])
    replay: Text | None = None


class RunEnd(FailOn):
    outcome: Literal["passed", "raised", "failed"]
