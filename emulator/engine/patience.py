"""When a thread that has work starts.

Streams never replay and real agents are slow, so many clients subscribe only after they have
sent. An instant agent would hang them all. A patient one starts when it is watched, or after a
grace.
"""

from collections.abc import Callable, Iterator, Sequence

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
    pauses_now = (each.pause.kind for each in session.running if each.pause)
    cursor.was_awaited = thread.is_primary and "session_grace" in pauses_now
    _watch(thread)
    return cursor


def close_stream(thread: Thread, cursor: Cursor) -> None:
    for code, message in stream_warnings(thread, cursor):
        thread.session.warn(code, message)
    cursor.close()
    thread.session.runtime.open_streams -= 1


def stream_warnings(thread: Thread, cursor: Cursor) -> Iterator[tuple[str, str]]:
    """These stand only once the stream has closed, since reading the history puts both right."""
    if cursor.is_late:
        yield "late_stream", late_stream(thread)
    if cursor.was_awaited:
        message = (
            "the stream was opened after the send. The emulator waited for it, but the service "
            "does not, and never replays: open it first, or list the history once it is open"
        )
        yield "send_before_stream", message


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
