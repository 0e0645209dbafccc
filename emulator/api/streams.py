"""A thread's log as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse
from starlette.types import Receive, Scope, Send

from emulator.base.wire import encode
from emulator.engine import patience
from emulator.engine.state import Thread
from emulator.schema.events import StreamQuery
from emulator.world.world import World

_EVENTS_PER_WRITE = 256
_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "private, no-cache, no-transform",
}


class EventStream(EventSourceResponse):
    def __init__(self, world: World, thread: Thread, query: StreamQuery) -> None:
        self._thread, self._arrived = thread, asyncio.Event()
        # Placed before the headers go out, so a client that has them misses nothing.
        self._cursor = patience.open_stream(thread, self._arrived.set, query.event_deltas)
        world.watchdog.note_stream(thread.session, self._cursor)
        # An idle stream of the service sends no heartbeat, and one would defeat clients' timeouts.
        super().__init__(self._frames(), headers=_HEADERS, ping=0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            patience.close_stream(self._thread, self._cursor)

    async def _frames(self) -> AsyncIterator[bytes]:
        yield b": connected\n\n"
        cursor = self._cursor
        while not cursor.is_over:
            if cursor.has_unread:
                events = cursor.read(_EVENTS_PER_WRITE)
                # SDKs drop a frame that has no name. The event's own type is only in the JSON.
                yield b"".join(b"event: message\ndata: %b\n\n" % event.encoded for event in events)
                await asyncio.sleep(0)
            else:
                self._arrived.clear()
                await self._arrived.wait()
        if cursor.error is not None:
            error = {"type": "error", "error": {"type": "api_error", "message": cursor.error}}
            yield b"event: error\ndata: %b\n\n" % encode(error)

    @staticmethod
    async def _listen_for_exit_signal() -> None:
        """The library's signal is process-wide: a user's own uvicorn would end our streams."""
        await asyncio.Future()
