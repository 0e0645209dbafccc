"""A thread's log as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from starlette.datastructures import Headers
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from emulator.base.errors import OWN_WORDS
from emulator.engine import scheduler
from emulator.engine.features.patience import Patience
from emulator.engine.log import PREVIEW, Event
from emulator.engine.routing import QUEUED
from emulator.engine.state import Thread
from emulator.schema.events import StreamQuery
from emulator.server.api.faulting import read_timeout
from emulator.server.web.frames import CONNECTED, frame
from emulator.server.web.replies import JOURNAL_ENTRY, hang_up
from emulator.world.diagnosis.journal import JournalEntry, StreamCut
from emulator.world.faults import Cut, EventWasStreamed, Parked, StreamIsOpen
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_EVENTS_PER_WRITE = 256
_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "private, no-cache, no-transform",
}


class EventStream(StreamingResponse):
    """Not sse-starlette's response, which pings and has a process-wide exit signal.

    The service sends no heartbeat, and one would defeat clients' timeouts. The signal would let a
    user's own uvicorn end our streams.
    """

    media_type = "text/event-stream"

    def __init__(
        self, world: World, record: SessionRecord, thread: Thread, query: StreamQuery
    ) -> None:
        self._thread, self._arrived = thread, asyncio.Event()
        self._session, self._patience = thread.session, thread.session.feature(Patience)
        self._observer = world.setup.observer
        self._delivered, self._was_cut = 0, False
        self._last_event: Event | None = None
        self._position = world.clock.last_stamp
        """In the timeline: that of the opening, and then of each event that is delivered."""
        # Placed before the headers go out, so a client that has them misses nothing.
        self._cursor = self._patience.open_stream(thread, self._arrived.set, query.event_deltas)
        record.note_stream(thread)
        world.watchdog.note_stream(record, self._cursor)
        super().__init__(self._frames(), headers=_HEADERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._patience.close_stream(self._thread, self._cursor, was_cut=self._was_cut)

    def discard(self) -> None:
        self._patience.close_stream(self._thread, self._cursor, was_cut=True)

    async def _frames(self) -> AsyncIterator[bytes]:
        yield CONNECTED
        cursor = self._cursor
        is_open = StreamIsOpen(self._thread, cursor, read_timeout(Headers(scope=self._scope)))
        try:
            while not cursor.is_over:
                cut = self._session.choices.ask(is_open)
                if isinstance(cut, Parked):
                    while not cut.is_over():
                        await self._next_change()
                    continue
                if not cut and cursor.has_unread:
                    events, cut = self._read()
                    yield b"".join([frame(event.data) for event in events])
                    await asyncio.sleep(0)
                elif not cut:
                    await self._next_change()
                if cut and not await self._survives(cut):
                    break
        except Exception as bug:
            cursor.fail(OWN_WORDS + scheduler.report_bug(self._session.runtime, bug))
        if cursor.error is not None:
            error = {"type": "api_error", "message": cursor.error}
            yield frame({"type": "error", "error": error}, name="error")

    def _read(self) -> tuple[list[Event], Cut | None]:
        may_be_cut = self._session.choices.has_policy_for(EventWasStreamed)
        events = self._cursor.read(1 if may_be_cut else _EVENTS_PER_WRITE)
        self._delivered += len(events)
        if not events:
            return events, None
        self._session.runtime.on_delivery(self._thread, events, "stream")
        self._last_event = events[-1]
        logged = (each.position for each in reversed(events) if PREVIEW < each.position < QUEUED)
        self._position = max(self._position, next(logged, 0))
        streamed = EventWasStreamed(self._thread, self._cursor, events[-1], self._delivered)
        return events, self._session.choices.ask(streamed)

    async def _survives(self, cut: Cut) -> bool:
        """Cut the stream. Only a stall can end."""
        cursor, self._was_cut = self._cursor, True
        recorded = self._record(cut)
        if cut.kind == "error":
            cursor.fail(cut.message or "Internal server error")
        elif cut.kind == "reset":
            hang_up(self._scope)
            await asyncio.Future()  # Until the disconnect cancels this.
        elif cut.kind == "stall":
            cursor.stalled = True
            while not (cut.is_over() or cursor.error or cursor.log.ended):
                await self._next_change()
            cursor.stalled, recorded.has_resumed = False, cut.is_over() and cut.resumes
            self._was_cut = not recorded.has_resumed
            return cut.is_over()
        return False

    def _record(self, cut: Cut) -> StreamCut:
        entry: JournalEntry = self._scope[JOURNAL_ENTRY]
        place = (self._thread.id, self._last_event, self._delivered, self._position)
        entry.cuts += (recorded := StreamCut(cut.kind, cut.cause, *place),)
        self._observer.cut(self._thread, recorded)
        return recorded

    async def _next_change(self) -> None:
        self._arrived.clear()
        await self._arrived.wait()
