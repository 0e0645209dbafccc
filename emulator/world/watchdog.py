"""Ends a hang with its diagnosis.

A session is stuck when a client has waited on it for `stuck_after`, nothing has happened, nothing
is scheduled, and a call is unanswered, a hold is closed or a stream is late. This is measured in
real time, so a test that advances the clock does not trip it.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from emulator.base.clock import SECOND, Clock, Timer
from emulator.base.errors import ApiError
from emulator.engine import waits
from emulator.engine.log import Cursor
from emulator.engine.state import Session
from emulator.world.findings import Findings, Observer

# Two reads far apart may be a look before and after some other work.
_READS_THAT_ARE_POLLING = 3


@dataclass
class _Lull:
    """What the client has done since something last happened in a session."""

    since: int
    first_read: int = 0
    reads: int = 0
    diagnosis: str | None = None


class Watchdog:
    def __init__(self, clock: Clock, findings: Findings, observer: Observer) -> None:
        self._clock, self._findings, self._observer = clock, findings, observer
        self.times_stuck = 0
        self._lulls: WeakKeyDictionary[Session, _Lull] = WeakKeyDictionary()
        self._timers: dict[Session, Timer] = {}

    def note_stream(self, session: Session, cursor: Cursor) -> None:
        if not _limit(session):
            return
        if diagnosis := self._lull(session).diagnosis:
            cursor.fail(f"emulator: {diagnosis}")
        elif session not in self._timers:
            self._check_streams(session)

    def note_read(self, session: Session) -> None:
        if not (limit := _limit(session)):
            return
        lull, now = self._lull(session), self._clock.real_now
        lull.first_read, lull.reads = lull.first_read or now, lull.reads + 1
        if lull.reads >= _READS_THAT_ARE_POLLING and now - lull.first_read >= limit:
            self._declare_if_stuck(session)
        if lull.diagnosis:
            raise ApiError(hint=lull.diagnosis)

    def _check_streams(self, session: Session) -> None:
        self._timers.pop(session, None)
        if not (cursors := _cursors(session)):
            return
        now, limit = self._clock.real_now, _limit(session)
        due = max(session.active_at, min(cursor.opened_at for cursor in cursors)) + limit
        if due <= now:
            self._declare_if_stuck(session)
            due = now + limit
        self._timers[session] = self._clock.at_real(due, lambda: self._check_streams(session))

    def _declare_if_stuck(self, session: Session) -> None:
        lull = self._lull(session)
        if lull.diagnosis or self._observer.is_debugging() or not _cannot_move(session):
            return
        seconds = session.settings.timing.stuck_after
        headline = f"stuck: the client is waiting, and nothing has happened for {seconds:g} s"
        lull.diagnosis = "\n".join([headline, *waits.explain(session)])
        self.times_stuck += 1
        self._findings.error("stuck", lull.diagnosis.removeprefix("stuck: "))
        for cursor in _cursors(session):
            cursor.fail(f"emulator: {lull.diagnosis}")

    def _lull(self, session: Session) -> _Lull:
        lull = self._lulls.get(session)
        if lull is None or lull.since != session.active_at:
            lull = self._lulls[session] = _Lull(session.active_at)
        return lull


def _limit(session: Session) -> int:
    return round((session.settings.timing.stuck_after or 0) * SECOND)


def _cursors(session: Session) -> list[Cursor]:
    logs = (thread.log for thread in session.threads.values())
    return [cursor for log in logs for cursor in log.cursors if cursor.error is None]


def _cannot_move(session: Session) -> bool:
    if session.status == "terminated":
        return False
    pauses = {thread.pause.kind for thread in session.running if thread.pause}
    if pauses & {"sleep", "latency", "session_grace", "child_grace"}:
        return False
    late = any(thread.log.has_late_stream for thread in session.threads.values())
    return late or "hold" in pauses or bool(session.open_calls) or waits.stalled_streams(session)
