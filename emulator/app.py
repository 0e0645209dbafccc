"""The ASGI application: the imitated API beside the control API."""

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from emulator.api import dispatch
from emulator.base.ids import Ids
from emulator.control import routes as control
from emulator.web.replies import refusal
from emulator.web.worlds import Worlds
from emulator.world.world import Setup


class App:
    def __init__(self, setup: Setup) -> None:
        self.worlds = Worlds(setup)
        self._ids = Ids()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, request_id = Request(scope, receive), self._ids.new("req")
        try:
            if scope["path"].startswith(control.PREFIX):
                response = await control.handle(request, self.worlds)
            else:
                response = await dispatch.handle(request, self.worlds, request_id)
        except Exception as error:
            response = refusal(error, request_id)
        response.headers["request-id"] = request_id
        await response(scope, receive, send)
