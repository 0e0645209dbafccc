"""Calls to the control API of a server in this process, with no socket in between.

The fixture makes them for each test, and HTTP would cost more than all the rest of it.
"""

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message

from emulator.server.serving import Server
from emulator.testing.connection import Answer, Connections


class DirectConnections(Connections):
    def __init__(self, server: Server) -> None:
        super().__init__(server.url)
        self._server = server

    def _exchange(
        self, method: str, target: str, body: bytes | None, key: str, timeout: float
    ) -> Answer:
        path, _, query = target.partition("?")
        scope = {
            "type": "http",
            "method": method,
            "path": path,
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "headers": Headers({"x-api-key": key}).raw,
        }

        async def receive() -> Message:
            return {"type": "http.request", "body": body or b""}

        answering = self._server.app.answer(Request(scope, receive))
        response = self._server.submit(answering).result(timeout)
        return Answer(response.status_code, response.media_type, bytes(response.body))
