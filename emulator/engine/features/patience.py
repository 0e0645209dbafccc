"""Who watches a thread, and so when one that has work starts.

Streams never replay and real agents are slow, so many clients subscribe only after they have
sent. An instant agent would hang them all. A patient one starts when it is watched, or after a
grace.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from emulator.base import limits
from emulator.base.text import quoted
from emulator.engine import pauses, speech
from emulator.engine.choices import Point, Quirk
from emulator.engine.log import Cursor
from emulator.engine.state import Feature, Session, Thread

GraceKind = Literal["session_grace", "child_grace"]

_WAITS_FOR = {
    "session_grace": "the client to stream or poll the session, or the grace of {:g} s",
    "child_grace": (
        "its own stream to open, or the child_grace of {:g} s (raise it if the client opens every "
        "child's stream; set it to 0 if it opens none)"
    ),
}


@dataclass(frozen=True)
class Grace(Point[float]):
    """The seconds that a thread waits for a watcher before it starts without one."""

    thread: Thread
    kind: GraceKind
    orderly = 0.0

    @property
    def is_for_first_turn(self) -> bool:
        return self.thread.lifecycle.started_at is None


@dataclass(frozen=True)
class CatchesUp(Point[bool]):
    """Whether the first stream on a new child starts from the child's first event.

    A slower service would have shown it all of that, so no client has to win a race.
    """

    thread: Thread
    has_had_follow_up: bool
    orderly = False


class Patience(Feature):
    is_in_use = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._reads = Counter[Thread]()
        self._watched: set[Thread] = set()
        self._unseen: set[Thread] = set()
        """Their latest turn ended with no stream open, and the client has not caught up since."""
        self._awaited: set[Cursor] = set()
        """The streams that missed nothing only because the session waited for them."""
        self._new: set[Thread] = set()
        """The children that the client has not looked at, nor sent a message since they came."""
        self._caught_up: set[Cursor] = set()

    # What the client does

    def open_stream(
        self, thread: Thread, notify: Callable[[], None], previews: Sequence[str] = ()
    ) -> Cursor:
        session = self.session
        if session.runtime.open_streams >= limits.WORLD_STREAMS:
            raise limits.exceeded(
                f"a world has at most {limits.WORLD_STREAMS} open streams", "close some"
            )
        session.runtime.open_streams += 1
        cursor = Cursor(thread.log, notify, session.clock.real_now, previews)
        if quiet := session.choices.quirk(Quirk.QUIET_STREAM_ENDS):
            cursor.end_when_quiet(session.clock, quiet)
        pauses_now = (each.pause.kind for each in session.running if each.pause)
        if thread.is_primary and "session_grace" in pauses_now:
            self._awaited.add(cursor)
        if self._catches_up(thread):
            cursor.catch_up(speech.replay(thread) if previews else thread.log.history)
            self._caught_up.add(cursor)
        self._new.discard(thread)
        self._watch(thread)
        return cursor

    def close_stream(self, thread: Thread, cursor: Cursor, *, was_cut: bool = False) -> None:
        """A stream that a fault has cut is no sign of a mistake: the client may yet catch up."""
        for code, message in (
            () if was_cut or cursor.has_ended else self.stream_warnings(thread, cursor)
        ):
            self.session.warn(code, message, thread)
        self._awaited.discard(cursor)
        self._caught_up.discard(cursor)
        cursor.close()
        self.session.runtime.open_streams -= 1

    def note_read(self, thread: Thread) -> None:
        """One read may be a check before subscribing. The second is polling."""
        self._reads[thread] += 1
        if self._reads[thread] >= 2:
            self._watch(thread)

    def note_listed(self, thread: Thread) -> None:
        self._unseen.discard(thread)
        self._new.discard(thread)
        self._awaited.difference_update(thread.log.cursors)
        self._caught_up.difference_update(thread.log.cursors)

    def note_sent(self) -> None:
        del self._reads[self.session.primary]
        self._unseen.clear()

    def note_message(self) -> None:
        self._new.clear()

    # What it has missed

    def late_stream(self, thread: Thread) -> str | None:
        """In words, if one of the thread's streams waits for a turn that is already over."""
        if not any(self._is_late(thread, cursor) for cursor in thread.log.cursors):
            return None
        advice = "open it before sending" if thread.is_primary else "raise timing.child_grace"
        return (
            f"the stream of {quoted(thread.name)} was opened after its turn had ended, and streams "
            f"never replay: {advice}, or list the history once it is open"
        )

    def stream_warnings(self, thread: Thread, cursor: Cursor) -> Iterator[tuple[str, str]]:
        """These stand only once the stream has closed: reading the history puts both right."""
        if self._is_late(thread, cursor) and (message := self.late_stream(thread)):
            yield "late_stream", message
        if cursor in self._awaited:
            message = (
                "the stream was opened after the send. The emulator waited for it, but the service "
                "does not, and never replays: open it first, or list the history once it is open"
            )
            yield "send_before_stream", message
        if cursor in self._caught_up:
            message = (
                f"the stream of {quoted(thread.name)} was opened after its turn had begun. The "
                "emulator started it from the beginning of that turn, but the service never "
                "replays: list the thread's events once its stream is open"
            )
            yield "late_child_stream", message

    # What the session does

    def thread_created(self, child: Thread) -> None:
        self._new.add(child)

    def thread_woke(self, thread: Thread) -> None:
        del self._reads[thread]
        if kind := self._grace_for(thread):
            seconds = self.session.choices.ask(Grace(thread, kind))
            pauses.delay(thread, kind, seconds, _WAITS_FOR[kind].format(seconds))

    def thread_started(self, thread: Thread) -> None:
        self._unseen -= {thread, self.session.primary}

    def thread_rested(self, thread: Thread) -> None:
        if not thread.is_primary:
            self._note_turn_ended(thread)

    def session_idled(self) -> None:
        self._note_turn_ended(self.session.primary)

    def _catches_up(self, thread: Thread) -> bool:
        if thread not in self._new or not (history := thread.log.history):
            return False
        tasks_read = sum(event.type == "agent.thread_message_received" for event in history)
        return self.session.choices.ask(
            CatchesUp(thread, tasks_read + len(thread.agenda.inbox) > 1)
        )

    def _grace_for(self, thread: Thread) -> GraceKind | None:
        if thread.log.cursors or not thread.kind.is_public:
            return None
        if not self.session.primary.log.cursors:
            # A child too can be what wakes a session, when the client answers its call.
            is_under_way = isinstance(self.session.lifecycle.announced, str)
            return None if is_under_way else "session_grace"
        is_new = thread.lifecycle.started_at is None
        return "child_grace" if is_new or thread in self._watched else None

    def _note_turn_ended(self, thread: Thread) -> None:
        if thread.log.cursors:
            self._unseen.discard(thread)
        else:
            self._unseen.add(thread)

    def _is_late(self, thread: Thread, cursor: Cursor) -> bool:
        return thread in self._unseen and not thread.log.ended and cursor.has_had_nothing

    def _watch(self, watched: Thread) -> None:
        self._watched.add(watched)
        for thread in self.session.running:
            kind = thread.pause and thread.pause.kind
            waits_for_session = kind == "session_grace" and watched.is_primary
            if waits_for_session or (thread is watched and kind in _WAITS_FOR):
                pauses.resume(thread)
