"""Requests to the control API."""

from typing import Annotated

from pydantic import Field

from emulator.schema.common import Params, Text

DEFAULT_TIMEOUT = 10.0


class ScenarioQuery(Params):
    name: Text = "scenario"


class Wait(Params):
    timeout: Annotated[float, Field(ge=0, le=3600)] = DEFAULT_TIMEOUT
