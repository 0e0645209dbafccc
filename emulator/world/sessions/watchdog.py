"""Ends a hang with its diagnosis.

A session is stuck when a client has waited on it for `stuck_after`, nothing has happened, nothing
is scheduled, and `_cannot_move` finds a cause, such as an unanswered call or a closed hold. This is
measured in real time, so a test that advances the clock does not trip it.
"""

from collections import Counter
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from emulator.base.clock import SECOND, Clock, Timer
from emulator.base.errors import ApiError
from emulator.engine.features.patience import Patience
from emulator.engine.log import Cursor
from emulator.engine.state import Session
from emulator.world.diagnosis import waits
from emulator.world.diagnosis.findings import Findings, Observer
from emulator.world.faults import Faults
from emulator.world.sessions.records import SessionRecord

# Two reads far apart may be a look before and after some other work.
_READS_THAT_ARE_POLLING = 3
_SESSIONS_SHOWN = 5


@dataclass
class _QuietPeriod:
    """What the client has done since something last happened in a session."""

    since: int
    first_read: int = 0
    reads: int = 0
    diagnosis: str | None = None


class Watchdog:
    def __init__(
        self, clock: Clock, findings: Findings, observer: Observer, faults: Faults
    ) -> None:
        self._clock, self._findings, self._observer = clock, findings, observer
        self._faults = faults
        self.times_stuck = Counter[str | None]()
        """The count of hangs by session id and by scenario name. None has the total."""
        self._quiet_periods: WeakKeyDictionary[SessionRecord, _QuietPeriod] = WeakKeyDictionary()
        self._timers: dict[SessionRecord, Timer] = {}
        self._stands_down_until = 0
        self.is_relieved = False
        """True while the explorer times the waits, since it may end one in other ways."""

    def stand_down(self, seconds: float) -> None:
        """Excuse waits, for a debugger that the observer cannot see or a person who plays."""
        self._stands_down_until = self._clock.real_now + round(seconds * SECOND)

    @property
    def is_excused(self) -> bool:
        """Whether no wait counts as a hang at present. Whoever times a wait asks this."""
        return self._clock.real_now < self._stands_down_until or self._observer.is_debugging()

    def note_stream(self, record: SessionRecord, cursor: Cursor) -> None:
        if not _limit(record):
            return
        if self._faults.outages(record.session):  # Reconnecting again and again is polling too.
            self._count_read(record)
        if diagnosis := self._quiet_period(record).diagnosis:
            _fail(cursor, diagnosis)
        elif record not in self._timers:
            self._check_streams(record)

    def note_read(self, record: SessionRecord) -> None:
        if _limit(record) and (diagnosis := self._count_read(record).diagnosis):
            raise ApiError(hint=diagnosis)

    def note_new_settings(self, record: SessionRecord) -> None:
        if timer := self._timers.pop(record, None):
            timer.cancel()
        if _limit(record):
            self._check_streams(record)

    def give_up_on_reply(self, seconds: float, record: SessionRecord | None) -> ApiError:
        """The error for a request whose reply a fault has held back for this long."""
        return ApiError(hint=self._declare(seconds, record))

    def give_up_on_world(self, seconds: float, records: list[SessionRecord]) -> None:
        """Exploration knows when its test is over, so it needs no cause to call a wait a hang."""
        lines = [line for record in records[-_SESSIONS_SHOWN:] for line in _explain(record.session)]
        diagnosis = self._declare(seconds, None, *lines)
        self.times_stuck.update(name for each in records for name in (each.id, each.scenario.name))
        for record in records:
            for cursor in _cursors(record.session):
                _fail(cursor, diagnosis)

    def _count_read(self, record: SessionRecord) -> _QuietPeriod:
        quiet, now = self._quiet_period(record), self._clock.real_now
        quiet.first_read, quiet.reads = quiet.first_read or now, quiet.reads + 1
        if quiet.reads >= _READS_THAT_ARE_POLLING and now - quiet.first_read >= _limit(record):
            self._declare_if_stuck(record)
        return quiet

    def _check_streams(self, record: SessionRecord) -> None:
        self._timers.pop(record, None)
        if not (cursors := _cursors(record.session)):
            return
        now, limit = self._clock.real_now, _limit(record)
        due = (
            max(record.session.traffic.active_at, min(cursor.opened_at for cursor in cursors))
            + limit
        )
        if due <= now:
            self._declare_if_stuck(record)
            due = now + limit
        self._timers[record] = self._clock.at_real(due, lambda: self._check_streams(record))

    def _declare_if_stuck(self, record: SessionRecord) -> None:
        quiet = self._quiet_period(record)
        if quiet.diagnosis or self.is_excused or self.is_relieved:
            return
        if _cannot_move(record.session, outage=bool(self._faults.outages(record.session))):
            quiet.diagnosis = self._declare(_limit(record) / SECOND, record)
            for cursor in _cursors(record.session):
                _fail(cursor, quiet.diagnosis)

    def _declare(self, seconds: float, record: SessionRecord | None, *more: str) -> str:
        headline = f"the client is waiting, and nothing has happened for {seconds:g} s"
        session = record.session if record else None
        lines = waits.explain(session) if session else []
        diagnosis = "\n".join([headline, *lines, *more, *self._faults.outages(session)])
        self.times_stuck.update([None, record.id, record.scenario.name] if record else [None])
        self._findings.error("stuck", diagnosis, record.id if record else None)
        return f"stuck: {diagnosis}"

    def _quiet_period(self, record: SessionRecord) -> _QuietPeriod:
        quiet = self._quiet_periods.get(record)
        if quiet is None or quiet.since != record.session.traffic.active_at:
            quiet = self._quiet_periods[record] = _QuietPeriod(record.session.traffic.active_at)
        return quiet


def _explain(session: Session) -> list[str]:
    is_over = not (session.running or session.open_calls) and session.traffic.event_count
    over = ["  the session has nothing more to do, and the client has not noticed"]
    return waits.explain(session) + (over if is_over else [])


def _fail(cursor: Cursor, diagnosis: str) -> None:
    """A stream ends with the words in which a read is refused."""
    cursor.fail(str(ApiError(hint=diagnosis)))


def _limit(record: SessionRecord) -> int:
    return round((record.settings.timing.stuck_after or 0) * SECOND)


def _cursors(session: Session) -> list[Cursor]:
    logs = (thread.log for thread in session.threads.values())
    return [cursor for log in logs for cursor in log.cursors if cursor.error is None]


def _cannot_move(session: Session, *, outage: bool) -> bool:
    pauses = {thread.pause.kind for thread in session.running if thread.pause}
    scheduled = pauses & {"sleep", "latency", "session_grace", "child_grace", "parked"}
    if scheduled or session.status == "terminated":
        return False
    late = any(map(session.feature(Patience).late_stream, session.threads.values()))
    causes = (outage, late, pauses & {"hold", "player"}, session.open_calls, session.last_error)
    return any(causes) or waits.stalled_streams(session)
