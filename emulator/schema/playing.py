"""Requests to the control routes with which an agent is played from outside."""

from typing import Annotated, Any

from pydantic import Field

from emulator.schema.common import AnyObject, Params, Text
from emulator.schema.control import Wait


class Placed(Params):
    at: Text | None = None
    """A label for messages, such as the file and line of the caller."""


class AgentTakeover(Placed):
    name: Text
    id: Text | None = None
    config: AnyObject | None = None
    grades: list[Any] | None = None
    by_hand: bool = False


class TurnSteps(Placed, Wait):
    steps: Annotated[list[Any], Field(min_length=1)]


class TurnEnd(Placed):
    error: Text | None = None


class Debugging(Params):
    seconds: Annotated[float, Field(ge=0, le=86_400)]
