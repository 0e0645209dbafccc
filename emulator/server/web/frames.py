"""Server-sent events."""

from sse_starlette import ServerSentEvent

from emulator.base.wire import Json, encode

CONNECTED = ServerSentEvent(comment="connected", sep="\n").encode()


def frame(data: Json, name: str = "message") -> bytes:
    """SDKs drop a frame that has no name. The event's own type is only in the JSON."""
    return ServerSentEvent(encode(data).decode(), event=name, sep="\n").encode()
