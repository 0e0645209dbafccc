"""A server for tests, on a thread of this process."""

import sys
import threading

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Message

from emulator.scenario.settings import parse_settings
from emulator.server.app import App
from emulator.server.serving import Server
from emulator.server.web import native_thread
from emulator.testing.control_client import Answer, Connections
from emulator.world.diagnosis.findings import Observer
from emulator.world.world import Setup

TEST_DEFAULTS = parse_settings({"stuck_after": 10}, "<defaults>")


class DebuggerAware(Observer):
    def __init__(self) -> None:
        self.entered_pdb = threading.Event()

    def is_debugging(self) -> bool:
        # PyCharm and VS Code both debug through pydevd.
        return self.entered_pdb.is_set() or "pydevd" in sys.modules


def local_server(observer: Observer | None = None) -> Server:
    return Server(App(Setup(defaults=TEST_DEFAULTS, observer=observer or DebuggerAware())))


class DirectConnections(Connections):
    """Calls the control API with no socket in between.

    The fixture calls it for each test, and HTTP would cost more than all the rest of the fixture.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server.url)
        self._server = server

    def _exchange(
        self, method: str, target: str, body: bytes | None, key: str, timeout: float
    ) -> Answer:
        # Neither a fork nor a green thread can wait for the server's thread except by a socket.
        if self._server.is_inherited or native_thread.threads_are_green():
            return super()._exchange(method, target, body, key, timeout)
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
