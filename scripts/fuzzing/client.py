"""Calls to the ASGI app, each of which checks the reply."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self
from urllib.parse import unquote

from starlette.types import Message

from emulator.base.clock import SECOND, Clock
from emulator.scenario.settings import parse_settings
from emulator.server.api.headers import MANAGED_AGENTS, VERSIONS
from emulator.server.app import App
from emulator.server.web.driver import Driver
from emulator.server.web.replies import HANG_UP
from emulator.world.world import Setup, World
from fuzzing.tally import Tally

KEY = "emu-fuzz"
HEADERS = {"x-api-key": KEY, "anthropic-version": VERSIONS[-1], "anthropic-beta": MANAGED_AGENTS}

_NOW = 1_800_000_000 * SECOND
# Turns of the event loop, after which a stream or a wait has nothing more to say.
_PATIENCE = 30


@dataclass
class Call:
    method: str
    path: str
    query: str = ""
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=HEADERS.copy)


@dataclass
class Reply:
    status: int = 0
    """0 if none came."""
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytes = b""
    data: Any = None


class Client:
    """One world, with fixed ids and a clock that moves only when it is advanced."""

    def __init__(self, tally: Tally, **defaults: object) -> None:
        setup = Setup(defaults=parse_settings({"seed": 0, **defaults}, "<fuzz>"))
        self._tally, self._app = tally, App(setup)
        self.world = World(KEY, setup, Clock(lambda: _NOW))
        self.world.account.ids.seed = 0
        self.driver = self._app.worlds.live[KEY] = Driver(self.world)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._app.worlds.close()

    async def get(self, target: str) -> None:
        path, _, query = target.partition("?")
        await self.call(Call("GET", path, query))

    async def post(self, path: str, body: object = None) -> None:
        await self.call(Call("POST", path, body=json.dumps(body or {}).encode()))

    async def call(self, call: Call) -> Reply:
        self._tally.inputs["request"] = call
        reply, gone = Reply(), asyncio.Event()
        unread: list[Message] = [{"type": "http.request", "body": call.body}]

        async def receive() -> Message:
            if unread:
                return unread.pop()
            await gone.wait()
            return {"type": "http.disconnect"}

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                reply.status, reply.headers = message["status"], dict(message["headers"])
            reply.body += message.get("body", b"")

        scope = {
            "type": "http",
            "method": call.method,
            "path": unquote(call.path),
            "raw_path": call.path.encode(),
            "query_string": call.query.encode(),
            "headers": [(k.encode(), v.encode("latin-1")) for k, v in call.headers.items()],
            "state": {HANG_UP: gone.set},
        }
        task = asyncio.create_task(self._app(scope, receive, send))
        for _ in range(_PATIENCE):
            if len(asyncio.all_tasks()) > 1:  # The request's, or a webhook's.
                await asyncio.sleep(0)
        if task.cancel():
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        self._check(call, reply)
        return reply

    def _check(self, call: Call, reply: Reply) -> None:
        kind = reply.headers.get(b"content-type")
        # A scenario's fault may ask for a 500. Only those replies leave the retry to the SDK.
        if reply.status >= 500 and b"x-should-retry" in reply.headers:
            self._tally.fault("a 500", reply.body.decode()[:300])
        if any(set(value) & set(b"\0\r\n") for value in reply.headers.values()):
            self._tally.fault("a header that no server would write", repr(reply.headers))
        if kind == b"text/event-stream":
            for line in reply.body.splitlines():
                if line.startswith(b"data:"):
                    _strict_json(line.removeprefix(b"data:"))
        elif reply.status >= 400 or (kind == b"application/json" and "/content" not in call.path):
            reply.data = _strict_json(reply.body)


def _strict_json(content: bytes) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    data = json.loads(content, parse_constant=refuse)
    if b"\\ud" in content:  # Half a character, which strict parsers refuse.
        json.dumps(data, ensure_ascii=False).encode()
    return data
