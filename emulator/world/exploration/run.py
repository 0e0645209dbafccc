"""A world under a deep plan, from the test's start to its end."""

from typing import Any

from emulator.base.errors import ApiError
from emulator.engine.choices import Point, Policy, Quirk, QuirkShows
from emulator.engine.scheduler import NextThread
from emulator.exploring.choices import SHUFFLE
from emulator.exploring.runs import Run, Trace
from emulator.world.exploration.chooser import Chooser
from emulator.world.exploration.quiet import Quiet
from emulator.world.exploration.requests import RequestChoices
from emulator.world.exploration.streams import StreamChoices
from emulator.world.exploration.threads import ThreadChoices
from emulator.world.faults import RequestArrives
from emulator.world.policies import Shuffled
from emulator.world.world import World

STUCK_AFTER = 10.0
# How long a client that has nothing to answer is left to itself before its timeouts are hastened.
_IDLE_BEFORE_TIMEOUT = 0.25
_QUIRK_STORIES = {
    Quirk.IDLE_BEFORE_CALL: "a child's idle came before the call that it names",
    Quirk.STALE_IDLE: "an idle listed a call that had been answered",
    Quirk.EARLY_END_TURN: "the session idled with end_turn while a child still ran",
    Quirk.STATUS_LAG: "after each change, the first read showed the session's old status",
    Quirk.HISTORY_LAG: "lists lacked the newest events for a moment",
    Quirk.PAGE_SIZE: "pages were shorter than was asked for",
    Quirk.EVENT_IDS_WINDOW: "an idle listed only the first open calls",
    Quirk.DOUBLE_ECHO: "the client's events were streamed twice, queued and then processed",
    Quirk.SHED_DELTAS: "previews stopped halfway",
    Quirk.UNKNOWN_EVENTS: "there were events of a type that no SDK knows",
}


class _WholeRunChoices:
    points = (QuirkShows, NextThread)

    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser
        self._shuffled: Shuffled | None = None

    def answer(self, point: QuirkShows | NextThread) -> object:
        if isinstance(point, QuirkShows):
            quirk = point.quirk
            story = f"{_QUIRK_STORIES[quirk]} ({quirk.key})"
            shows = self._chooser.for_whole_run(quirk.key, story)
            return (quirk.usual_amount or 1) if shows else None
        if chosen := self._chooser.for_whole_run(SHUFFLE, "the threads moved in another order"):
            self._shuffled = self._shuffled or Shuffled(int(chosen.place))
            return self._shuffled.answer(point)
        return None


class ExploredRun:
    """The policy that a world's sessions and requests ask first. It also ends hangs."""

    def __init__(self, world: World, run: Run, *, is_whole_test: bool) -> None:
        """If the world is all of a test, silence is a hang even with no stream and no poll."""
        self.world, self._run, self._is_whole_test = world, run, is_whole_test
        self._chooser = chooser = Chooser(run)
        self._quiet = quiet = Quiet(world, run.is_careful, self._watch)
        self._streams = StreamChoices(chooser, quiet, world.faults)
        policies: list[Policy] = [
            RequestChoices(chooser, quiet, world),
            self._streams,
            ThreadChoices(chooser, quiet),
            _WholeRunChoices(chooser),
        ]
        self._policies = {point: policy for policy in policies for point in policy.points}
        self._timed_out_at = -1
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
        return next((each["message"] for each in errors if each["code"] == "stuck"), None)

    def end(self) -> Trace:
        self._has_ended = True
        self._quiet.stop()
        self._chooser.trace.hung = self.hang is not None
        return self._chooser.trace

    def _watch(self) -> bool:
        """Called every few milliseconds, until it returns False."""
        world, quiet, trace = self.world, self._quiet, self._chooser.trace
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
        is_due = silence >= limit / 2 or (is_idle and not self._client_has_work())
        if is_due and trace.happenings and self._timed_out_at != quiet.changes:
            self._timed_out_at = quiet.changes
            self._streams.time_out(stalled_only=False)
        return True

    def _limit(self) -> float:
        library = self.world.library
        settings = [record.settings for record in self.world.sessions]
        settings = settings or [library.settings(library.preferred)]
        stuck_after = max(each.timing.stuck_after or STUCK_AFTER for each in settings)
        return min(stuck_after, self._run.short_wait or stuck_after)

    def _client_has_work(self) -> bool:
        return any(r.session.open_calls or r.session.running for r in self.world.sessions)
