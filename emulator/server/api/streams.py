"""A thread's log as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from sse_starlette import EventSourceResponse
from starlette.types import Receive, Scope, Send

from emulator.base.wire import encode
from emulator.engine import patience
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.scenario.faults import Fault
from emulator.schema.events import StreamQuery
from emulator.server.web.replies import hang_up
from emulator.world.faults import Armed
from emulator.world.world import World

_EVENTS_PER_WRITE = 256
# SDKs drop a frame that has no name. The event's own type is only in the JSON.
_FRAME = b"event: message\ndata: %b\n\n"
_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "private, no-cache, no-transform",
}


class EventStream(EventSourceResponse):
    def __init__(self, world: World, thread: Thread, query: StreamQuery) -> None:
        self._thread, self._faults, self._arrived = thread, world.faults, asyncio.Event()
        self._spared: set[Armed] = set()
        self._delivered = 0
        # Placed before the headers go out, so a client that has them misses nothing.
        self._cursor = patience.open_stream(thread, self._arrived.set, query.event_deltas)
        world.watchdog.note_stream(thread.session, self._cursor)
        super().__init__(self._frames(), headers=_HEADERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The library's two tasks, without its slow task groups, its pings and its exit signal.

        The service sends no heartbeat, and one would defeat clients' timeouts. The signal is
        process-wide, so a user's own uvicorn would end our streams.
        """
        self._scope = scope
        writing = asyncio.create_task(self._stream_response(send))
        listening = asyncio.create_task(self._listen_for_disconnect(receive))
        try:
            await asyncio.wait([writing, listening], return_when=asyncio.FIRST_COMPLETED)
            if writing.done():
                writing.result()
        finally:
            writing.cancel()
            listening.cancel()
            self.discard()

    def discard(self) -> None:
        patience.close_stream(self._thread, self._cursor)

    async def _frames(self) -> AsyncIterator[bytes]:
        yield b": connected\n\n"
        cursor = self._cursor
        while not cursor.is_over:
            fault = self._faults.for_connection(self._thread, self._spared)
            if not fault and cursor.has_unread:
                events, fault = self._read()
                yield b"".join([_FRAME % encode(event.data) for event in events])
                await asyncio.sleep(0)
            elif not fault:
                await self._next_change()
            if fault and not await self._survives(fault):
                break
        if cursor.error is not None:
            error = {"type": "error", "error": {"type": "api_error", "message": cursor.error}}
            yield b"event: error\ndata: %b\n\n" % encode(error)

    def _read(self) -> tuple[list[Event], Fault | None]:
        events = self._cursor.read(1 if self._faults.armed else _EVENTS_PER_WRITE)
        self._delivered += len(events)
        if not events or not self._faults.armed:
            return events, None
        return events, self._faults.after_event(self._thread, events[-1].type, self._delivered)

    async def _survives(self, fault: Fault) -> bool:
        """Cut the stream. Only a stall can end, when its hold is released."""
        cursor = self._cursor
        if fault.cut == "error":
            cursor.fail(fault.message or "Internal server error")
        elif fault.cut == "reset":
            hang_up(self._scope)
            await asyncio.Future()  # Until the disconnect cancels this.
        elif fault.cut == "stall":
            cursor.stalled = True
            while not (self._faults.is_over(fault) or cursor.error or cursor.log.ended):
                await self._next_change()
            cursor.stalled = False
            return self._faults.is_over(fault)
        return False

    async def _next_change(self) -> None:
        self._arrived.clear()
        await self._arrived.wait()
