"""One client's connection: uvicorn's HTTP protocol, with fewer writes and a way to be cut."""

import asyncio
from typing import TYPE_CHECKING, Any

from uvicorn import Config
from uvicorn.server import ServerState

if TYPE_CHECKING:
    from uvicorn.protocols.http.h11_impl import H11Protocol as AutoHTTPProtocol
else:
    from uvicorn.protocols.http.auto import AutoHTTPProtocol

# Pairing copies. Past this, the copy costs more than a write, and a slow reader would keep it.
_MOST_PAIRED_BYTES = 64 * 1024


class HttpProtocol(AutoHTTPProtocol):
    def __init__(self, config: Config, server_state: ServerState) -> None:
        # It is in each request's scope, for faults that cut the connection.
        super().__init__(config, server_state, app_state={"protocol": self})
        self.access_log = False

    def connection_made(self, transport: Any) -> None:
        paired: Any = _PairedWrites(transport, self.loop)
        super().connection_made(paired)

    def eof_received(self) -> bool:  # type: ignore[override]
        """A write may be waiting for its turn, and a client that has closed its side still reads.

        For a stream, this is the only sign that its client has gone.
        """
        cycle = self.cycle
        is_write = cycle and cycle.scope["method"] != "GET"
        if is_write and not (cycle.more_body or cycle.response_complete):
            cycle.keep_alive = False
        else:
            self.transport.close()  # The loop would, but knows nothing of bytes that are held.
        return True


class _PairedWrites:
    """A transport on which a write waits for the next one, or else for the loop's next round.

    uvicorn writes a response's head and body apart, and each write wakes the client.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(data) > _MOST_PAIRED_BYTES:
            self._flush()
            self._transport.write(data)
        elif self._held:
            self._flush(data)
        else:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self, more: bytes = b"") -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held + more)
