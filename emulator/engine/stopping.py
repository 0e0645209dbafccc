"""Taking a thread's work away: what interrupts, errors and archiving have in common."""

from emulator.engine import calls, pauses, spans, status, turns
from emulator.engine.state import Thread, ThreadMessage, Turn


def halt(thread: Thread) -> None:
    """Close whatever is open. The caller says what the thread's status then is."""
    pauses.resume(thread)
    unstarted = thread.status == "running" and not thread.announced
    if unstarted:
        status.announce(thread)
    spans.end(thread)
    drop(thread, [*thread.turns, *thread.waiting])
    # The message that woke the thread is part of the stopped turn; later ones are overtaken.
    _abandon_inbox(thread, user_input=unstarted)


def drop(thread: Thread, dropped: list[Turn]) -> None:
    thread.owes_request = False
    for turn in dropped:
        (thread.waiting if turn in thread.waiting else thread.turns).remove(turn)
        for call in turn.calls:
            calls.abort(call)
        if turn.task:
            turns.close_task(thread, turn.task, report="")


def terminate(child: Thread) -> None:
    """Its open calls get no result."""
    for turn in child.waiting:
        for call in turn.calls:
            calls.discard(call)
    drop(child, [*child.turns, *child.waiting])
    _abandon_inbox(child, user_input=True)
    status.terminate(child)
    if child.run:
        child.archived_at = child.updated_at
    if child.on_end:
        child.on_end()


def stop_for_good(child: Thread) -> None:
    if child.is_active or child.open_calls:
        halt(child)
        status.rest(child)
    terminate(child)


def _abandon_inbox(thread: Thread, *, user_input: bool) -> None:
    """What was sent is still received, but gets no turn."""
    for message in turns.drain_inbox(thread, user_input=user_input):
        if isinstance(message, ThreadMessage):
            turns.close_task(thread, message.task, report="")
