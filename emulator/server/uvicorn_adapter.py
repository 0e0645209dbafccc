"""uvicorn's HTTP protocol without its `Server`. No other module relies on uvicorn's insides.

Its `Server` polls, takes 200 ms to stop, and never stops while a stream is open. Its public
interface also has no way to cut a connection, which faults need.
"""

import asyncio
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from emulator.server.web.descriptors import Descriptors
from emulator.server.web.replies import HANG_UP

# Not uvicorn's own choice, which falls on other parsers if the user happens to have them.
if TYPE_CHECKING or find_spec("httptools"):
    from httptools import HttpRequestParser
    from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

    class _Http1(HttpToolsProtocol):
        """Declines an offer to upgrade, which Java's client and `curl --http2` make.

        httptools takes what follows such a request's head for the new protocol, so uvicorn would
        drop the body. Here the request is parsed again, without the offer.
        """

        def data_received(self, data: bytes) -> None:
            while data:
                self._received, self._again = data, b""
                super().data_received(data)
                data, self._received = self._again, b""

        def _should_upgrade(self) -> bool:
            return any(name == b"upgrade" for name, _ in self.headers)

        def handle_websocket_upgrade(self) -> None:
            """uvicorn calls this while it handles the exception that says where the head ends."""
            [end_of_head] = cast(Exception, sys.exception()).args
            version = self.parser.get_http_version().encode()
            lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
            lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
            self._again = b"\r\n".join([*lines, b"", self._received[end_of_head:]])
            self.parser = HttpRequestParser(self)

else:
    from uvicorn.protocols.http.h11_impl import H11Protocol

    class _Http1(H11Protocol):
        def _unsupported_upgrade_warning(self) -> None:
            """h11 goes on with HTTP/1.1 by itself, and there is nothing to warn of."""


# With uvicorn's 5 s, a client now and then reuses a connection just as the server closes it.
_KEEP_ALIVE_SECONDS = 75
_STOP_SECONDS = 0.25


class HttpConnections:
    """The clients' connections to one application."""

    def __init__(self, app: ASGIApp) -> None:
        self._config = _Config(
            app,
            http=_Protocol,
            interface="asgi3",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        self._config.load()
        self._state, self._descriptors = ServerState(), Descriptors()

    def accept(self) -> asyncio.Protocol:
        return _Protocol(self._config, self._state, self._descriptors)

    def descriptors(self) -> list[int]:
        transports = [each.transport for each in self._state.connections]
        # A protocol is listed just before it has its transport, and until just after it has closed.
        return [_descriptor(each) for each in transports if each and not each.is_closing()]

    async def close(self) -> None:
        """Let requests finish, then cut off the clients that neither read nor write."""
        await self._finish_requests()
        for connection in list(self._state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)
        await self._finish_requests()

    async def _finish_requests(self) -> None:
        if self._state.tasks:
            await asyncio.wait(self._state.tasks, timeout=_STOP_SECONDS)


def _descriptor(transport: asyncio.BaseTransport) -> int:
    return int(transport.get_extra_info("socket").fileno())


class _Config(uvicorn.Config):
    def configure_logging(self) -> None:
        """The loggers belong to the user, who may run a uvicorn of their own."""


class _Protocol(_Http1):
    def __init__(
        self, config: uvicorn.Config, server_state: ServerState, descriptors: Descriptors
    ) -> None:
        super().__init__(config, server_state, app_state={HANG_UP: lambda: self.transport.close()})
        self.access_log, self._descriptors = False, descriptors

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if refusal := self._descriptors.refusal(_descriptor(transport)):
            self.app = refusal

    def eof_received(self) -> bool:  # type: ignore[override]
        """Whether to stay open for a client that has closed its sending side.

        A write may still be waiting for its turn, and its client for the reply. For a stream,
        this is the only sign that its client has gone.
        """
        cycle = self.cycle
        is_write = cycle and cycle.scope["method"] not in ("GET", "HEAD")
        if is_write and not (cycle.more_body or cycle.response_complete):
            cycle.keep_alive = False
            return True
        return False
