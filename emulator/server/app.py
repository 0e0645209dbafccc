"""The ASGI application: the imitated API beside the control API."""

from collections.abc import Sequence

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from emulator.base.ids import Ids
from emulator.server.api import dispatch
from emulator.server.control import dispatch as control
from emulator.server.web.guard import Guard
from emulator.server.web.replies import refusal
from emulator.server.web.worlds import Worlds
from emulator.world.world import Setup


class App:
    def __init__(self, setup: Setup, cors: Sequence[str] = ()) -> None:
        self.worlds = Worlds(setup)
        self.guard = Guard(cors)
        self._ids = Ids()
        self._handle = self.guard.with_cors(self._respond)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._handle(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._answer(Request(scope, receive))
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        path, request_id = request.scope["path"], self._ids.new("req")
        try:
            self.guard.check(request.headers)
            if path == "/" or path.startswith(control.PREFIX):
                if request.method == "HEAD":  # As health checks send. uvicorn leaves out the body.
                    request = Request({**request.scope, "method": "GET"}, request.receive)
                response = await control.handle(request, self.worlds)
            else:
                response = await dispatch.handle(request, self.worlds, request_id)
        except Exception as error:
            response = refusal(error, request_id)
        response.headers["request-id"] = request_id
        return response
