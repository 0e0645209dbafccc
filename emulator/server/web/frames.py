"""Server-sent events."""

from sse_starlette import ServerSentEvent

from emulator.base.wire import Json, encode

CONNECTED = ServerSentEvent(comment="connected", sep="\n").encode()


def frame(data: Json, name: str = "message") -> bytes:
    """SDKs drop a frame that has no name. The event's own type is only in the JSON."""
    # The library would search the JSON for line breaks, which it never has, at twice the cost of
    # encoding it. So it frames a placeholder.
    return ServerSentEvent("%b", event=name, sep="\n").encode() % encode(data)
