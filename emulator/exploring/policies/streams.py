"""Where streams are cut, stall or lag."""

import math
from collections import Counter
from dataclasses import dataclass

from emulator.base.errors import Where
from emulator.engine.log import PREVIEW, Cursor, Event
from emulator.engine.routing import QUEUED
from emulator.engine.state import Thread
from emulator.exploring.plans import CUTS
from emulator.exploring.policies.points import Points, cause_of, nth, word
from emulator.exploring.policies.quiet import Quiet, Rank
from emulator.exploring.runs import FiredChoice
from emulator.world.faults import Cut, EventWasStreamed, Faults, Parked, StreamIsOpen

# A client with a read timeout this long may be counting on a timer of its own.
_MINUTES = 120
# A healthy stream that has to be timed out after this long is a hang to anyone who waits for it.
_TOO_LONG = 300
# A client may give up on a service that is down, and that is no bug.
_CUTS_IN_A_ROW = 2
_FATES = {
    "eof": "ended",
    "reset": "was reset",
    "error": "ended with an error frame",
    "stall": "went silent",
    "lag": "fell behind",
}
_THREAD_KEYS = ("session_thread_id", "from_session_thread_id", "to_session_thread_id")


@dataclass(eq=False)
class _Connection:
    thread: Thread
    cursor: Cursor
    read_timeout: float | None
    pending: FiredChoice | None = None
    """What was chosen, and has not taken effect yet."""
    has_timed_out: bool = False

    @property
    def is_over(self) -> bool:
        return self.has_timed_out or self.cursor.error is not None or self.cursor.log.ended

    def times_out_within(self, seconds: float) -> bool:
        return self.read_timeout is not None and self.read_timeout < seconds


class StreamChoices:
    points = (StreamIsOpen, EventWasStreamed)

    def __init__(self, points: Points, quiet: Quiet, faults: Faults) -> None:
        self._points, self._quiet, self._faults = points, quiet, faults
        self._connections: dict[Cursor, _Connection] = {}
        self._cuts_in_a_row = Counter[Thread]()
        self._last_cut: dict[Thread, FiredChoice] = {}

    def answer(self, point: StreamIsOpen | EventWasStreamed) -> Cut | Parked | None:
        if isinstance(point, EventWasStreamed):
            connection = self._connections[point.cursor]
            self._after_event(connection, point.event)
            return None  # What was chosen takes effect once the event has been written.
        return self._take_effect(self._connections.get(point.cursor) or self._connect(point))

    # Standing in for a client's read timeout. Each says whether there was a stream to close.

    def end_short_stalls(self) -> bool:
        stalled = (each for each in self._open() if each.cursor.stalled)
        return self._time_out([each for each in stalled if each.times_out_within(_MINUTES)])

    def end_long_stalls(self) -> bool:
        """Once the client has shown that it has no timer of its own."""
        stalled = [each for each in self._open() if each.cursor.stalled]
        stalled = [each for each in stalled if each.pending and each.read_timeout != math.inf]
        if seconds := max((each.read_timeout or 0 for each in stalled), default=0):
            self._points.trace.slow_timeout = f"its read timeout of {seconds:g} s"
        return self._time_out(stalled)

    def time_out(self) -> bool:
        """Healthy streams too."""
        return self._time_out([each for each in self._open() if each.times_out_within(_TOO_LONG)])

    def _time_out(self, connections: list[_Connection]) -> bool:
        for each in connections:
            each.has_timed_out = True
            each.cursor.notify()
            if each.pending:
                each.pending.reaction = "none"
            length = f" of {each.read_timeout:g} s" if each.read_timeout else ""
            aside = (
                f"the emulator closed the stream of {self._points.title(each.thread)}, in place "
                f"of the client's read timeout{length}"
            )
            if aside not in self._points.trace.asides:
                self._points.trace.asides.append(aside)
        return bool(connections)

    def _open(self) -> list[_Connection]:
        self._connections = {c: each for c, each in self._connections.items() if c in c.log.cursors}
        return [each for each in self._connections.values() if not each.is_over]

    def _connect(self, point: StreamIsOpen) -> _Connection:
        thread, points = point.thread, self._points
        self._quiet.stir()
        if cut := self._last_cut.pop(thread, None):
            cut.reaction = "repeated"
        connection = _Connection(thread, point.cursor, point.read_timeout)
        self._connections[point.cursor] = connection
        points.trace.has_patient_stream |= not connection.times_out_within(_MINUTES)
        parts = ["connect", points.label(thread)]
        if chosen := points.choose(points.meet(parts, self._kinds(thread), thread, "connect")):
            stream = f"the {nth(chosen)}stream of {points.title(thread)}"
            chosen.story = f"{stream} {_FATES[chosen.choice.kind]} before its first event"
        self._note(connection, chosen)
        return connection

    def _after_event(self, connection: _Connection, event: Event) -> None:
        thread, points = connection.thread, self._points
        is_call = event.type.endswith("tool_use")
        self._quiet.note_streamed(is_call=is_call)
        del self._cuts_in_a_row[thread]
        about, words = self._subject(thread, event)
        parts = ["event", points.label(thread), word(event.type), about]
        met = points.meet(parts, self._kinds(thread), thread, event.type, is_critical=is_call)
        if chosen := points.choose(met):
            chosen.story = (
                f"the stream of {points.title(thread)} {_FATES[chosen.choice.kind]} right after "
                f"the {nth(chosen)}{word(event.type)}{words}"
            )
            if PREVIEW < event.position < QUEUED:  # The world may have run ahead of its stream.
                chosen.position = event.position
        self._note(connection, chosen)

    def _subject(self, thread: Thread, event: Event) -> tuple[str, str]:
        """The tool or the other thread that an event is about: for a name, and for a story."""
        if call := thread.session.calls.get(str(event.data.get("id"))):
            return word(call.use.name), f' "{word(call.use.name)}"'
        ids = (str(event.data.get(key)) for key in _THREAD_KEYS)
        other = next(filter(None, map(thread.session.threads.get, ids)), thread)
        if other is thread:
            return "", ""
        return self._points.label(other), f" for {self._points.title(other)}"

    def _kinds(self, thread: Thread) -> tuple[str, ...]:
        if self._faults.are_due(lambda fault: fault.stream is not None):
            return ()  # The test's own faults come first.
        return (*CUTS, "lag") if self._cuts_in_a_row[thread] < _CUTS_IN_A_ROW else ("lag",)

    def _note(self, connection: _Connection, chosen: FiredChoice | None) -> None:
        connection.pending = chosen
        if chosen and chosen.choice.kind in CUTS:
            self._cuts_in_a_row[connection.thread] += 1
            self._last_cut[connection.thread] = chosen
            chosen.reaction = "waited" if chosen.choice.kind == "stall" else "none"

    def _take_effect(self, connection: _Connection) -> Cut | Parked | None:
        chosen, cursor = connection.pending, connection.cursor
        if connection.has_timed_out:
            return Cut(Where("the client's read timeout", 0), "reset")
        if chosen is None:
            return None
        if chosen.choice.kind == "lag":
            return self._lag(connection) if cursor.has_unread else None
        kind = chosen.choice.kind
        return Cut(cause_of(chosen), kind, is_over=lambda: connection.has_timed_out, resumes=False)

    def _lag(self, connection: _Connection) -> Parked:
        connection.pending, cursor = None, connection.cursor
        spot = self._quiet.park(Rank.SERVICE, cursor.notify)
        return Parked(lambda: self._quiet.has_released(spot) or cursor.error is not None)
