"""A world under a deep plan, from the test's start to its end."""

from collections import Counter
from typing import Any

from emulator.base.errors import ApiError
from emulator.engine.choices import Point, Policy
from emulator.exploring.policies.points import Points
from emulator.exploring.policies.quiet import Quiet
from emulator.exploring.policies.requests import RequestChoices
from emulator.exploring.policies.streams import StreamChoices
from emulator.exploring.policies.threads import ThreadChoices
from emulator.exploring.policies.whole_run import WholeRunChoices
from emulator.exploring.runs import Run, Trace
from emulator.world.faults import RequestArrives
from emulator.world.world import World

STUCK_AFTER = 10.0
# How long a client that has nothing to answer is left to itself before its timeouts are hastened.
_IDLE_BEFORE_TIMEOUT = 0.25
# As shares of the wait that proves a hang. There are three, since a client may look at the session
# only after a timeout, and find first the status and then the history lagging.
_TIMEOUTS_AT = (0.5, 0.65, 0.8)


class ExploredWorld:
    """The policy that a world's sessions and requests ask first. It also ends hangs."""

    def __init__(self, world: World, run: Run, *, is_whole_test: bool) -> None:
        """If the world is all of a test, silence is a hang even with no stream and no poll."""
        self.world, self._run, self._is_whole_test = world, run, is_whole_test
        self._points = points = Points(run)
        self._quiet = quiet = Quiet(world, run.is_careful, self._watch)
        self._streams = StreamChoices(points, quiet, world.faults)
        policies: list[Policy] = [
            RequestChoices(points, quiet, world),
            self._streams,
            ThreadChoices(points, quiet),
            WholeRunChoices(points),
        ]
        self._policies = {point: policy for policy in policies for point in policy.points}
        self._timeouts = Counter[int]()
        """How often healthy streams were timed out, by the number of changes before."""
        self._has_ended = False
        self.limit = run.short_wait or STUCK_AFTER
        """The seconds of silence that are a hang."""
        world.sessions.first_policies = [self]
        world.runtime.listeners.append(lambda thread, event: quiet.note_change())
        world.findings.keep_private()  # A failed run is a step of a search, which has its verdict.

    @property
    def points(self) -> tuple[type[Point[Any]], ...]:
        return (RequestArrives,) if self._has_ended else tuple(self._policies)

    def answer(self, point: Point[Any]) -> object:
        if self._has_ended:
            # The report shows the world as the test left it, unless the test's cleanup needs more.
            self._quiet.release_all()
            return None
        if isinstance(point, RequestArrives) and self.hang:
            raise ApiError(hint=f"stuck: {self.hang}")
        return self._policies[type(point)].answer(point)

    @property
    def hang(self) -> str | None:
        errors = self.world.findings.errors
        return next((each.message for each in errors if each.code == "stuck"), None)

    def end(self) -> Trace:
        self._has_ended = True
        self._quiet.stop()
        self._points.trace.hung = self.hang is not None
        return self._points.trace

    def _watch(self) -> bool:
        """Called every few milliseconds, until it returns False."""
        world, quiet, trace = self.world, self._quiet, self._points.trace
        if self.hang:
            return False
        self.limit = self._limit()
        silence, limit = quiet.silence, self.limit
        is_idle = silence >= _IDLE_BEFORE_TIMEOUT
        if (quiet.is_quiet or is_idle) and self._streams.time_out(stalled_only=True):
            quiet.note_progress()
            return True
        if not (self._is_whole_test or world.runtime.open_streams or quiet.is_polled):
            return not is_idle
        trace.longest_silence = max(trace.longest_silence, silence)
        if silence >= limit:
            world.watchdog.give_up_on_world(limit, list(world.sessions))
            return False
        if trace.fired and self._is_timeout_due() and self._streams.time_out():
            self._timeouts[quiet.changes] += 1
        return True

    def _is_timeout_due(self) -> bool:
        """A client whose healthy stream has nothing more for it may recover by its read timeout."""
        so_far, silence = self._timeouts[self._quiet.changes], self._quiet.silence
        # To the client it is a reset, so one that need not survive those gets none early.
        if not (so_far or "reset" in self._run.skipped or self._client_has_work()):
            return silence >= min(_IDLE_BEFORE_TIMEOUT, self.limit / 2)
        shares = _TIMEOUTS_AT[:1] if self._run.short_wait else _TIMEOUTS_AT
        return so_far < len(shares) and silence >= shares[so_far] * self.limit

    def _limit(self) -> float:
        library = self.world.library
        settings = [record.settings for record in self.world.sessions]
        settings = settings or [library.settings(library.preferred)]
        stuck_after = max(each.timing.stuck_after or STUCK_AFTER for each in settings)
        return min(stuck_after, self._run.short_wait or stuck_after)

    def _client_has_work(self) -> bool:
        return any(r.session.open_calls or r.session.running for r in self.world.sessions)
