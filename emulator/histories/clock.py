"""The recorded clock: a replay's time follows the timestamps of the session's history."""

from datetime import datetime

from emulator.base.clock import SECOND, Clock
from emulator.histories.events import Event

# The service's heartbeats come a little late, so ours must not fall due just before a verdict.
_PACE_OF_GRADING = 0.96
# The replay's evaluation may begin a moment after the recorded one, and so may its heartbeats.
_SLACK_SECONDS = 0.1


class RecordedClock:
    def __init__(self, start: datetime | None) -> None:
        self.clock = Clock(lambda: SECOND)
        self._start = start
        self._reached: Event | None = None

    def run_to(self, event: Event) -> None:
        """Fire the timers that were due before this event."""
        if self._start is None or event.processed_at is None:
            return
        if event is not self._reached:
            self._reached = event
            elapsed = (self.clock.present - SECOND) / SECOND
            seconds = (event.processed_at - self._start).total_seconds() - elapsed
            if event.type == "span.outcome_evaluation_ongoing":
                seconds += _SLACK_SECONDS
            elif event.type == "span.outcome_evaluation_end":
                seconds *= _PACE_OF_GRADING
            self.clock.advance(max(0, seconds))
        while self.clock.tick():
            pass
