"""A fault: something that goes wrong with a chosen request or stream."""

from typing import Annotated, Literal, Self, get_args

from pydantic import model_validator

from emulator.base.text import nearest, quoted
from emulator.scenario.fields import (
    Duration,
    Flag,
    InvalidError,
    Name,
    Part,
    String,
    expected,
    integer,
    one_of,
    reads,
)
from emulator.scenario.nodes import Node, Scalar
from emulator.schema.events import EventType
from emulator.schema.route_names import ROUTE_NAMES

ANY = "*"
PRIMARY = "primary"

Cut = Literal["eof", "reset", "error", "stall"]

_EVENT_TYPES = (*get_args(EventType), "event_start", "event_delta")
_REQUEST_KEYS = {"status", "applied", "retry_after", "delay", "drop"}
_STREAM_KEYS = {"after", "cut"}
_WITHOUT_SESSION = ("sessions.create", "sessions.list")


def _after(node: Node) -> str | int:
    if not isinstance(node, Scalar):
        raise expected("an event type or a number of events", node)
    if type(node.value) is int and node.value > 0:
        return node.value
    if node not in _EVENT_TYPES:
        meant = nearest(node, _EVENT_TYPES, cutoff=0) or ""
        raise InvalidError(
            node.where, f"unknown event type {quoted(node)}; did you mean {quoted(meant)}?"
        )
    return str(node)


class Fault(Part):
    request: Annotated[str, one_of("route", Literal[ANY, *ROUTE_NAMES])] | None = None
    status: Annotated[int, integer(400, 599)] | None = None
    applied: Flag = False
    retry_after: Duration | None = None
    delay: Duration = 0
    drop: Flag = False

    stream: Name | None = None
    after: Annotated[str | int, reads(_after, Literal[*_EVENT_TYPES] | int)] | None = None
    cut: Annotated[Cut, one_of("cut", Cut)] = "eof"

    message: String | None = None
    skip: Annotated[int, integer(0, 10**9)] = 0
    times: Annotated[int, integer(1, 10**9)] | None = None
    until: Name | None = None
    optional: Flag = False
    """It is no warning if this one never fires."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.request is None) == (self.stream is None):
            raise InvalidError(self.where, 'a fault has either "request" or "stream"')
        kind, foreign = ("request", _STREAM_KEYS) if self.request else ("stream", _REQUEST_KEYS)
        if misplaced := sorted(foreign & self.model_fields_set):
            raise InvalidError(self.where, f'a fault on a {kind} has no "{misplaced[0]}"')
        if self.request and not (self.status or self.drop or self.delay or self.until):
            raise InvalidError(
                self.where, 'say what goes wrong: "status", "drop", "delay" or "until"'
            )
        if self.status and self.drop:
            raise InvalidError(self.where, 'a dropped connection carries no "status"')
        return self

    @property
    def can_strike_a_session(self) -> bool:
        """Whether it is on a stream, or on a route that has a session in its path."""
        if self.request is None or self.request == ANY:
            return True
        return self.request.startswith("sessions.") and self.request not in _WITHOUT_SESSION
