"""A thread's events: the history that lists show, and the feed that streams follow."""

from collections.abc import Callable, Iterable, Sequence

from emulator.base.clock import SECOND, Clock
from emulator.base.wire import Json

PREVIEW = 0
"""The position of a preview, which has no place in any history."""


class Event:
    __slots__ = ("data", "position", "type")

    def __init__(self, data: Json, position: int) -> None:
        self.data = data
        self.type: str = data["type"]
        self.position = position


class Log:
    def __init__(self) -> None:
        self.history: list[Event] = []
        self.feed: list[Event] = []
        self.cursors: list[Cursor] = []
        self.ended = False
        self.end_listeners: list[Callable[[], None]] = []

    def append(self, event: Event) -> None:
        self.history.append(event)
        self.stream(event)

    def stream(self, *events: Event) -> None:
        """Show them on the streams that are open now, and nowhere else."""
        if self.cursors and not self.ended:
            self.feed += events
            self.notify()

    @property
    def is_previewed(self) -> bool:
        return any(cursor.previews for cursor in self.cursors)

    def end(self) -> None:
        self.ended = True
        self.notify()
        for listener in self.end_listeners:
            listener()

    def notify(self) -> None:
        for cursor in self.cursors:
            cursor.notify()


class Cursor:
    """An open stream. It starts at the end of the feed, since streams never replay."""

    def __init__(
        self, log: Log, notify: Callable[[], None], opened_at: int, previews: Sequence[str]
    ) -> None:
        self.log, self.notify, self.opened_at = log, notify, opened_at
        self.previews = previews
        """The event types that this connection asked to have previewed."""
        self._has_seen_request_start = False
        self.stalled = self.has_ended = False
        self.error: str | None = None
        self._start = self._position = len(log.feed)
        log.cursors.append(self)

    def catch_up(self, missed: Iterable[Event]) -> None:
        """Only the log's one stream can, since the feed is shared."""
        assert self.log.cursors == [self]
        self.log.feed += missed

    @property
    def has_had_nothing(self) -> bool:
        return len(self.log.feed) == self._start

    @property
    def is_over(self) -> bool:
        return self.has_ended or (
            (self.log.ended or self.error is not None) and not self.has_unread
        )

    def end_when_quiet(self, clock: Clock, seconds: float) -> None:
        """End with no error, once the feed has had nothing new for this long."""
        notify, active_at = self.notify, clock.now

        def note_activity() -> None:
            nonlocal active_at
            active_at = clock.now
            notify()

        def check() -> None:
            if self not in self.log.cursors:
                return
            if self.has_unread:
                note_activity()
            if (due := active_at + round(seconds * SECOND)) > clock.now:
                clock.at(due, check)
            else:
                self.has_ended = True
                notify()

        self.notify = note_activity
        clock.after(seconds, check)

    def fail(self, error: str) -> None:
        self.error = error
        self.notify()

    def abort(self, error: str) -> None:
        """Fail without giving the events that are still unread."""
        self._position = len(self.log.feed)
        self.fail(error)

    @property
    def has_unread(self) -> bool:
        return self._position < len(self.log.feed)

    def read(self, limit: int) -> list[Event]:
        events = self.log.feed[self._position : self._position + limit]
        self._position += len(events)
        return [event for event in events if self._shows(event)]

    def _shows(self, event: Event) -> bool:
        """A connection that missed the start of a model request gets none of its previews."""
        if event.position != PREVIEW:
            self._has_seen_request_start |= event.type == "span.model_request_start"
            return True
        previewed = event.data["event"]["type"] if event.type == "event_start" else "agent.message"
        return self._has_seen_request_start and previewed in self.previews

    def close(self) -> None:
        self.log.cursors.remove(self)
        if not self.log.cursors:
            self.log.feed.clear()
