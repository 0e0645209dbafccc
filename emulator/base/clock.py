"""A world's time, in microseconds since the epoch, and its one heap of timers."""

import functools
import heapq
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_WITHOUT_ZONE = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)

# freezegun replaces `time.time` and `time.monotonic` in a user's test, but not `clock_gettime`.
if hasattr(time, "clock_gettime"):
    wall_seconds: Callable[[], float] = functools.partial(time.clock_gettime, time.CLOCK_REALTIME)
    monotonic: Callable[[], float] = functools.partial(time.clock_gettime, time.CLOCK_MONOTONIC)
else:
    wall_seconds, monotonic = time.time, time.monotonic


def real_time() -> Callable[[], int]:
    """A source that starts at the wall clock and never runs backwards."""
    origin = wall_seconds() - monotonic()
    return lambda: int((origin + monotonic()) * SECOND)


def format_time(at: int) -> str:
    return (_EPOCH_WITHOUT_ZONE + at * _MICROSECOND).isoformat(timespec="microseconds") + "Z"


def format_optional_time(at: int | None) -> str | None:
    return None if at is None else format_time(at)


def parse_time(text: str) -> int:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError("no time zone")
    return (moment - _EPOCH) // _MICROSECOND


@dataclass(slots=True)
class Timer:
    action: Callable[[], None] | None

    def cancel(self) -> None:
        self.action = None


class Clock:
    """`now` moves only in `tick`, so what happens together happens at one instant."""

    def __init__(self, source: Callable[[], int] | None = None) -> None:
        self._source = source or real_time()
        self._advanced = 0
        self._last_stamp = 0
        self._timers: list[tuple[int, int, Timer]] = []
        self._order = itertools.count()
        self.now = self.real_now = self._source()
        """`real_now` leaves out what `advance` has added."""

    @property
    def present(self) -> int:
        """What `now` will be once the timers that are due have fired."""
        return self.real_now + self._advanced

    def stamp(self) -> int:
        """A timestamp that is later than every earlier one."""
        self._last_stamp = max(self._last_stamp + 1, self.now)
        return self._last_stamp

    @property
    def last_stamp(self) -> int:
        return self._last_stamp

    @contextmanager
    def backdated(self, to: int) -> Iterator[None]:
        """Stamps follow this time, for what is made late but must seem to have been there."""
        present = self.now, self._last_stamp
        self.now = self._last_stamp = to
        try:
            yield
        finally:
            self.now, self._last_stamp = present

    def after(self, seconds: float, action: Callable[[], None]) -> Timer:
        return self.at(self.now + round(seconds * SECOND), action)

    def at(self, due: int, action: Callable[[], None]) -> Timer:
        timer = Timer(action)
        heapq.heappush(self._timers, (due, next(self._order), timer))
        return timer

    def at_real(self, due: int, action: Callable[[], None]) -> Timer:
        """An `advance` fires this early too, so the action should look at `real_now`."""
        return self.at(due + self._advanced, action)

    def advance(self, seconds: float) -> None:
        self._advanced += round(seconds * SECOND)

    @property
    def advanced(self) -> int:
        return self._advanced

    def resume(self, advanced: int, last_stamp: int) -> None:
        """Go on from an earlier clock, even if the machine's has been set back since."""
        self._advanced = max(advanced, last_stamp - self.real_now)
        self.now, self._last_stamp = self.present, last_stamp

    def tick(self) -> bool:
        """Move to the earliest timers that are due and fire them, or else to the present."""
        self.real_now = self._source()
        present, due = self.present, self._next_due()
        if due is None or due > present:
            self.now = present
            return False
        self.now = max(self.now, due)
        while self._next_due() == due:
            timer = heapq.heappop(self._timers)[2]
            if timer.action:
                timer.action()
        return True

    def seconds_to_next_timer(self) -> float | None:
        due = self._next_due()
        return None if due is None else max(0, due - self._source() - self._advanced) / SECOND

    def _next_due(self) -> int | None:
        while self._timers and self._timers[0][2].action is None:
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else None
