"""A thread's events: the history that lists show, and the feed that streams follow."""

from collections.abc import Callable, Iterable, Sequence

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
        self._previewed_id: str | None = None
        self.stalled = False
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
        return (self.log.ended or self.error is not None) and not self.has_unread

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
        return [event for event in events if event.position != PREVIEW or self._shows(event)]

    def _shows(self, event: Event) -> bool:
        if event.type == "event_start" and event.data["event"]["type"] in self.previews:
            self._previewed_id = event.data["event"]["id"]
            return True
        # A connection that missed a message's start gets none of its deltas.
        return event.type == "event_delta" and event.data["event_id"] == self._previewed_id

    def close(self) -> None:
        self.log.cursors.remove(self)
        if not self.log.cursors:
            self.log.feed.clear()
