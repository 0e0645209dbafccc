"""Requests to the control API."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from emulator.schema.common import Params, QueryBool, Text

DEFAULT_TIMEOUT = 10.0
VERDICT_FAILED = 409
"""Not a 5xx, which `curl --retry` would ask about again."""


class ScenarioQuery(Params):
    name: Text = "scenario"


class AnyKeys(Params):
    """A body that the scenario's models check, as they would the same keys in a file."""

    model_config = ConfigDict(extra="allow")


class Wait(Params):
    timeout: Annotated[float, Field(ge=0, le=3600)] = DEFAULT_TIMEOUT


class SessionSelector(Params):
    session: Text | None = None
    """An id, or a scenario's name for all the sessions that play it."""


class SessionWait(Wait, SessionSelector):
    pass


class FaultCreate(SessionSelector):
    """Its other keys are checked as they would be in a scenario."""

    model_config = ConfigDict(extra="allow")


class ThreadSelector(SessionSelector):
    thread: Text | None = None


class EventSelector(ThreadSelector):
    type: Text | None = None


class EventWait(Wait, ThreadSelector):
    type: Text
    count: Annotated[int, Field(ge=1)] = 1


class SentSelector(SessionSelector):
    type: Text | None = None


class RequestSelector(SessionSelector):
    name: Text | None = None


class RequestWait(SessionWait):
    name: Text
    count: Annotated[int, Field(ge=1)] = 1


class TimelineQuery(SessionSelector):
    normalized: QueryBool = False


class Advance(Params):
    seconds: Annotated[float, Field(ge=0, le=10 * 366 * 86400)]


class WebhookCreate(Params):
    url: Text
    secret: Text | None = None


class TypeSelector(Params):
    type: Text | None = None


class WebhookSend(Params):
    type: Text
    id: Text
    session_thread_id: Text | None = None
    vault_id: Text | None = None


class FailOn(Params):
    fail_on: list[Text] = Field(default=[])


class FailedTest(Params):
    title: Text
    failure: str = ""


class VerdictQuery(Params):
    fail_on: str = ""
    scope: Literal["server", "world"] = "server"
