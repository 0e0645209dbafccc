"""What ends a silence in an explored world: a timeout of the client's, a long turn, or a hang.

A client that waits may have a timer of its own, which no request shows. So the first silence lasts
the whole `stuck_after`. That proves the client's way of waiting to be endless, and later runs cut
the same way of waiting short.
"""

from collections import Counter

from emulator.exploring.policies.quiet import Quiet
from emulator.exploring.policies.streams import StreamChoices
from emulator.exploring.policies.threads import ThreadChoices
from emulator.exploring.runs import Run, Trace
from emulator.judging.deliveries import Deliveries

STUCK_AFTER = 10.0
# How long a client that has nothing to answer is left to itself before its timeouts are hastened.
_IDLE_BEFORE_TIMEOUT = 0.25
# As shares of the wait that proves a hang. There are three, since a client may look at the session
# only after a timeout, and find first the status and then the history lagging.
_TIMEOUTS_AT = (0.5, 0.65, 0.8)


class Silences:
    def __init__(
        self,
        run: Run,
        trace: Trace,
        quiet: Quiet,
        deliveries: Deliveries,
        streams: StreamChoices,
        threads: ThreadChoices,
        *,
        is_whole_test: bool,
    ) -> None:
        self._run, self._trace, self._quiet, self._deliveries = run, trace, quiet, deliveries
        self._streams, self._threads, self._is_whole_test = streams, threads, is_whole_test
        self._world = deliveries.world
        self._timeouts = Counter[int]()
        """How often healthy streams were timed out, by the number of changes before."""
        self._silence = 0.0
        """At the last tick."""
        self._has_prompted = False
        """Whether a timeout of ours, and not the client itself, is what ends this silence."""
        self._requests_at_hang: int | None = None

    @property
    def hang(self) -> str | None:
        errors = self._world.findings.errors
        return next((each.message for each in errors if each.code == "stuck"), None)

    @property
    def last_request(self) -> int:
        """The number of the last request that was no reaction to our own diagnosis."""
        return self._requests_at_hang or self._world.journal.count

    @property
    def limit(self) -> float:
        """The seconds after which the client's present wait is endless."""
        is_known = self._way() in self._run.endless_waits and not self._threads.is_in_long_turn
        return min(self._run.short_wait, self._stuck_after()) if is_known else self._stuck_after()

    @property
    def is_turned_off(self) -> bool:
        """With `stuck_after: 0`, no wait is a hang. Stalls and long turns still end."""
        return 0 in self._stuck_afters()

    def watch(self) -> bool:
        """Called every few milliseconds, until it returns False."""
        world, quiet, trace = self._world, self._quiet, self._trace
        if self.hang:
            self._requests_at_hang = self._requests_at_hang or world.journal.count
            return False
        if (most := self._run.most_events) and quiet.changes > most:
            self._requests_at_hang = world.journal.count
            world.findings.error("stuck", f"the client goes on and on, for over {most} events")
            return False
        silence, is_long_turn = quiet.silence, self._threads.is_in_long_turn
        if silence < self._silence:
            self._note_end_of_silence()
        self._silence, is_idle = silence, silence >= _IDLE_BEFORE_TIMEOUT
        if (quiet.is_quiet or is_idle) and self._streams.end_short_stalls():
            quiet.note_progress()
        elif not (self._is_whole_test or world.runtime.open_streams or quiet.is_polled):
            return is_long_turn or not is_idle
        elif silence >= self.limit:
            return self._end_wait()
        elif trace.fired and not is_long_turn and self._is_timeout_due():
            self._time_out_streams()
        return True

    def give_up(self, problem: str) -> None:
        """For a runner whose command has been silent for longer than `limit`."""
        self._note_endless()
        self._world.findings.error("stuck", problem)

    def end(self) -> None:
        self._trace.hung, self._trace.events = self.hang is not None, self._quiet.changes
        if not self._trace.hung:
            self._note_end_of_silence()

    def _note_end_of_silence(self) -> None:
        if not self._has_prompted:
            self._trace.longest_silence = max(self._trace.longest_silence, self._silence)
        self._has_prompted = False

    def _end_wait(self) -> bool:
        limit = self._note_endless()
        has_ended = self._threads.end_long_turn(limit) or self._streams.end_long_stalls()
        if has_ended or self.is_turned_off:
            self._quiet.note_progress()
            return True
        self._requests_at_hang = self._world.journal.count
        self._world.watchdog.give_up_on_world(limit, list(self._world.sessions))
        return False

    def _time_out_streams(self) -> None:
        way, is_early = self._way(), self._silence < _TIMEOUTS_AT[0] * self._stuck_after()
        if self._streams.time_out():
            self._timeouts[self._quiet.changes] += 1
            self._has_prompted = True
            if not (is_early or self._run.survives_resets):
                self._trace.endless_waits.add(way)  # The client may end here, short of a hang.

    def _note_endless(self) -> float:
        limit, self._silence = self.limit, 0
        if limit < self._stuck_after():
            self._trace.was_hasty = True
        else:
            self._trace.endless_waits.add(self._way())
        return limit

    def _way(self) -> str:
        """How the client waits, and what it takes the session's status for."""
        entries = self._world.journal.entries
        if entries and entries[-1].error:
            return f"after {entries[-1].outcome}"  # The client may be backing off.
        how = "streaming" if self._world.runtime.open_streams else "silent"
        status = self._deliveries.last_status or "session.status_running "
        return f"{'polling' if self._quiet.has_polls else how} {status}"

    def _is_timeout_due(self) -> bool:
        """A client whose healthy stream has nothing more for it may recover by its read timeout."""
        so_far, silence = self._timeouts[self._quiet.changes], self._quiet.silence
        # To the client it is a reset, and it may only be pausing between two turns.
        if self._run.survives_resets and not (so_far or self._client_has_work()):
            return silence >= min(_IDLE_BEFORE_TIMEOUT, self.limit / 2)
        return so_far < len(_TIMEOUTS_AT) and silence >= _TIMEOUTS_AT[so_far] * self.limit

    def _stuck_after(self) -> float:
        return max(each or STUCK_AFTER for each in self._stuck_afters())

    def _stuck_afters(self) -> list[float | None]:
        library = self._world.library
        settings = [record.settings for record in self._world.sessions]
        return [
            each.timing.stuck_after for each in settings or [library.settings(library.preferred)]
        ]

    def _client_has_work(self) -> bool:
        return any(r.session.open_calls or r.session.running for r in self._world.sessions)
