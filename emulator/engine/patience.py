"""When a thread that has work starts.

Streams never replay and real agents are slow, so many clients subscribe only after they have
sent. An instant agent would hang them all. A patient one starts when it is watched, or after a
grace.
"""

from collections.abc import Callable, Sequence

from emulator.base import limits
from emulator.base.text import quoted
from emulator.engine import pauses
from emulator.engine.log import Cursor
from emulator.engine.state import Thread


def await_watcher(thread: Thread) -> None:
    session, timing = thread.session, thread.session.settings.timing
    if timing.mode != "patient" or thread.log.cursors:
        return
    if not session.primary.log.cursors:
        # A child too can be what wakes a session, when the client answers its call.
        if not isinstance(session.announced, str):
            pauses.delay(thread, "session_grace", timing.grace)
    elif thread.started_at is None or thread.was_watched:
        pauses.delay(thread, "child_grace", timing.child_grace)


def open_stream(thread: Thread, notify: Callable[[], None], previews: Sequence[str] = ()) -> Cursor:
    session = thread.session
    if session.runtime.open_streams >= limits.WORLD_STREAMS:
        raise limits.exceeded(
            f"a world has at most {limits.WORLD_STREAMS} open streams", "close some"
        )
    session.runtime.open_streams += 1
    cursor = Cursor(thread.log, notify, session.clock.real_now, previews)
    if thread.is_primary and any(
        t.pause and t.pause.kind == "session_grace" for t in session.running
    ):
        session.warn(
            "send_before_stream",
            "the stream was opened after the send. The emulator waited for it, but the service "
            "does not, and never replays: open it first, or list the history once it is open",
        )
    _watch(thread)
    return cursor


def close_stream(thread: Thread, cursor: Cursor) -> None:
    if cursor.is_late:
        thread.session.warn("late_stream", late_stream(thread))
    cursor.close()
    thread.session.runtime.open_streams -= 1


def late_stream(thread: Thread) -> str:
    advice = "open it before sending" if thread.is_primary else "raise timing.child_grace"
    return (
        f"the stream of {quoted(thread.name)} was opened after its turn had ended, and streams "
        f"never replay: {advice}, or list the history once it is open"
    )


def note_read(thread: Thread) -> None:
    """One read may be a check before subscribing. The second is polling."""
    thread.reads += 1
    if thread.reads >= 2:
        _watch(thread)


def _watch(watched: Thread) -> None:
    watched.was_watched = True
    for thread in watched.session.running:
        kind = thread.pause and thread.pause.kind
        waits_for_session = kind == "session_grace" and watched.is_primary
        if waits_for_session or (thread is watched and kind in ("session_grace", "child_grace")):
            pauses.resume(thread)
