"""Whatever is late, lags or is slow is parked until the rest is quiet.

On the service, a slow thread is one that everything else overtakes. A real delay would have to be
longer than anything that a client might do meanwhile, and every run would pay for it. So a slow
thing waits for no set time. It is parked until nothing else moves, which gives the same order of
events at a cost of milliseconds.

Quiet is a few ticks of a timer with no request and no event, or some fruitless polls. One parked
thing is released at each quiet, by rank. A release that comes too early is still something that the
service could do, so a busy machine can hide a bug from one run, but causes no false alarm.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import IntEnum

from emulator.base.clock import SECOND, Timer
from emulator.world.world import World

# Quiet is counted in ticks rather than in time, so a process that stands still is not quiet.
_TICK = SECOND // 200
_QUIET, _CAREFULLY_QUIET = 3, 12
# A client needs time to get through what it was sent, and more to run a tool.
_FOR_EVENT, _FOR_CALL, _MOST_FOR_EVENTS = 0.4, 10, 30
# A client with no stream open may be asleep between two polls, or before it reconnects.
_ASLEEP = 50
# An agent that is played from outside may itself be waiting for what is parked.
_THINKING = 200
# A client must not give up on a request that is then served after all.
_LATEST_REQUEST = 100
# Caps a run's total delay, in quiet periods, so that a client's own deadline holds.
_SLOWEST_RUN = 170
_POLLING = 3
_SCHEDULED = {"sleep", "latency", "session_grace", "child_grace", "player"}


class Rank(IntEnum):
    """The lowest is released first."""

    ADMISSION = 0
    SERVICE = 1
    LATE_REQUEST = 2


@dataclass(eq=False)
class Spot:
    rank: Rank
    order: tuple[int, str]
    wake: Callable[[], None]
    since: int


class Quiet:
    def __init__(self, world: World, is_careful: bool, on_tick: Callable[[], bool]) -> None:
        """`on_tick` says whether ticking should go on although nothing is parked."""
        self._world, self._on_tick = world, on_tick
        self._quiet_ticks = _CAREFULLY_QUIET if is_careful else _QUIET
        self._spots: list[Spot] = []
        self._timer: Timer | None = None
        self._ticks = self._stirred_at = 0
        self._ticks_to_spare = _SLOWEST_RUN * self._quiet_ticks
        self._backlog = 0.0
        """The ticks that the client may still need for the events that it was sent."""
        self._progress_at: int | None = None
        self._repeats = Counter[Hashable]()
        self.changes = 0
        """Between two changes, the same request gets the same reply."""

    # What happens

    def stir(self) -> None:
        self._stirred_at = self._ticks
        if self._timer is None:
            self._set_timer()

    def note_progress(self) -> None:
        self._progress_at = None  # The clock stands still until the next tick.
        self.stir()

    def note_streamed(self, *, is_call: bool) -> None:
        more = _FOR_CALL if is_call else _FOR_EVENT
        self._backlog = min(self._backlog + more, _MOST_FOR_EVENTS)
        self.note_progress()

    def note_change(self) -> None:
        self.changes += 1
        self._repeats.clear()
        self.note_progress()

    def note_request(self, identity: Hashable) -> None:
        if self._repeats[identity] + 1 >= _POLLING and (spot := self._first(Rank.SERVICE)):
            self._release(spot)  # Here and not at a tick, so that it is the same poll in each run.
        self._repeats[identity] += 1
        self._backlog /= 2
        if self._repeats[identity] == 1:
            self.note_progress()
        self.stir()

    def times_asked(self, identity: Hashable) -> int:
        return self._repeats[identity]

    # Parking

    def park(
        self, rank: Rank, wake: Callable[[], None] = lambda: None, order: tuple[int, str] = (0, "")
    ) -> Spot:
        self._spots.append(spot := Spot(rank, order, wake, self._ticks))
        self.stir()
        return spot

    def has_released(self, spot: Spot) -> bool:
        return spot not in self._spots

    def leave(self, spot: Spot) -> None:
        if spot in self._spots:
            self._spots.remove(spot)

    def release_all(self) -> None:
        while self._spots:
            self._spots.pop(0).wake()

    def stop(self) -> None:
        """Stop ticking for good: the timer that is left in place never rings."""
        self._timer = self._timer or Timer(None)
        self._timer.cancel()

    # How quiet the world is

    @property
    def is_quiet(self) -> bool:
        return not self._spots and self._ticks - self._stirred_at > self._quiet_ticks

    @property
    def has_polls(self) -> bool:
        """Whether the client has made one request again and again since the last change."""
        return max(self._repeats.values(), default=0) >= _POLLING

    @property
    def is_polled(self) -> bool:
        return self.has_polls and self._ticks - self._stirred_at <= 1

    @property
    def silence(self) -> float:
        """The seconds for which nothing has happened, and nothing has been about to."""
        now = self._world.clock.real_now
        return (now - (self._progress_at or now)) / SECOND

    def _tick(self) -> None:
        self._ticks += 1
        pauses = {t.pause.kind for r in self._world.sessions for t in r.session.running if t.pause}
        if spot := self._due(is_thinking="player" in pauses):
            self._release(spot)
        is_ahead = pauses & _SCHEDULED or self._first(Rank.SERVICE)
        if self._progress_at is None or is_ahead or self._world.watchdog.is_excused:
            self._progress_at = self._world.clock.real_now
        if self._on_tick() or self._spots:
            self._set_timer()
        else:
            self._timer = None

    def _due(self, *, is_thinking: bool) -> Spot | None:
        late = self._first(Rank.LATE_REQUEST)
        if late and self._ticks - late.since > _LATEST_REQUEST:
            return late
        if slow := self._first(Rank.SERVICE):
            self._ticks_to_spare -= 1
            if self._ticks_to_spare < 0:
                return slow
        if is_thinking:
            needed = _THINKING
        elif late:
            needed = _QUIET
        elif self._world.runtime.open_streams or self._first(Rank.ADMISSION):
            needed = self._quiet_ticks
        else:
            needed = _ASLEEP
        if self._ticks - self._stirred_at <= needed + self._backlog:
            return None
        return min(self._spots, key=lambda spot: (spot.rank, spot.order), default=None)

    def _first(self, rank: Rank) -> Spot | None:
        return next((spot for spot in self._spots if spot.rank is rank), None)

    def _release(self, spot: Spot) -> None:
        self._spots.remove(spot)
        self._backlog = 0
        spot.wake()
        if spot.rank is Rank.SERVICE:
            self.note_change()
        self.stir()

    def _set_timer(self) -> None:
        clock = self._world.clock
        self._timer = clock.at_real(clock.real_now + _TICK, self._tick)
