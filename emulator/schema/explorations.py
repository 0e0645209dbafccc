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
    known: list[Text] = Field(default=[])
    max_findings: Annotated[int, Field(ge=1)] | None = None
    fatal_option: Text = "may_raise"
    replay_option: Text = "--emulator-replay="
    report: Text | None = None
    """The title of an HTML report, if the result of a failed search is to have one."""


class RunEnd(FailOn):
    outcome: Literal["passed", "raised", "failed"]
    error: str = ""
    assertion: str = ""
    last_request: str = ""
