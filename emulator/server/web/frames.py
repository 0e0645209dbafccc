"""Server-sent events."""

from emulator.base.wire import Json, encode

CONNECTED = b": connected\n\n"


def frame(data: Json, name: str = "message") -> bytes:
    """SDKs drop a frame that has no name. Our JSON has no line break, so it takes one line."""
    return b"event: %b\ndata: %b\n\n" % (name.encode(), encode(data))
