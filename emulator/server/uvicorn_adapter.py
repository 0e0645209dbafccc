"""uvicorn's HTTP protocol without its `Server`. No other module relies on uvicorn's insides.

Its `Server` polls, takes 200 ms to stop, and never stops while a stream is open. Its public
interface also has no way to cut a connection, which faults need.
"""

import asyncio
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from emulator.server.web.replies import HANG_UP

if TYPE_CHECKING:
    from uvicorn.protocols.http.h11_impl import H11Protocol as AutoHTTPProtocol
else:
    from uvicorn.protocols.http.auto import AutoHTTPProtocol

# With uvicorn's 5 s, a client now and then reuses a connection just as the server closes it.
_KEEP_ALIVE_SECONDS = 75
_STOP_SECONDS = 0.25


class HttpConnections:
    """The clients' connections to one application."""

    def __init__(self, app: ASGIApp) -> None:
        self._config = _Config(
            app,
            interface="asgi3",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        self._config.load()
        self._state = ServerState()

    def accept(self) -> asyncio.Protocol:
        return _Protocol(self._config, self._state)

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


class _Config(uvicorn.Config):
    def configure_logging(self) -> None:
        """The loggers belong to the user, who may run a uvicorn of their own."""


class _Protocol(AutoHTTPProtocol):
    def __init__(self, config: uvicorn.Config, server_state: ServerState) -> None:
        super().__init__(config, server_state, app_state={HANG_UP: lambda: self.transport.close()})
        self.access_log = False

    def eof_received(self) -> bool:  # type: ignore[override]
        """Whether to stay open for a client that has closed its sending side.

        A write may still be waiting for its turn, and its client for the reply. For a stream,
        this is the only sign that its client has gone.
        """
        cycle = self.cycle
        is_write = cycle and cycle.scope["method"] != "GET"
        if is_write and not (cycle.more_body or cycle.response_complete):
            cycle.keep_alive = False
            return True
        return False
