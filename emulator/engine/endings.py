"""The ways in which work ends early: interrupt, failure, archive and delete."""

from emulator.base.errors import ApiError, ScenarioError
from emulator.base.text import quoted
from emulator.engine import calls, pauses, routing, spans, status, turns
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread, ThreadMessage, Turn


def interrupt(session: Session, event: Event, target: Thread | None) -> None:
    """Stop the target, or every thread if there is none."""
    primary = session.primary
    reached = [target] if target else [*session.children, primary]
    stopped = [thread for thread in reached if thread.status == "running" or thread.open_calls]
    if not target and (children := [quoted(t.name) for t in stopped if not t.is_primary]):
        session.warn(
            "broad_interrupt",
            "a user.interrupt without session_thread_id stops every thread, and this one stopped "
            f"{', '.join(children)}; to stop just one, give its session_thread_id",
        )
    for thread in stopped:
        _halt(thread)

    # An interrupt that names a child leaves no trace in the session's own history.
    session.queue.remove(event)
    if primary in reached:
        _drop(primary, primary.waiting)
        routing.publish(primary, event.data)
    for thread in stopped:
        if not thread.is_primary:
            routing.publish(thread, event.data if target else {"type": event.type})
        status.rest(thread)
    status.settle(session)
    if primary in stopped and primary.inbox:
        status.wake(primary)


def fail(thread: Thread, error: ScenarioError) -> None:
    """A scenario error ends the turn as an error does whose retries have run out."""
    session = thread.session
    session.runtime.findings.error("scenario_error", f"{error} (session {session.id})")
    spans.end(thread, is_error=True)
    _drop(thread, list(thread.turns))
    details = {
        "type": "unknown_error",
        "message": f"emulator: {error}",
        "retry_status": {"type": "exhausted"},
    }
    routing.publish(thread, {"type": "session.error", "error": details}, routing.Route.BOTH)
    status.rest(thread, status.RETRIES_EXHAUSTED)
    if not thread.is_primary:
        _terminate(thread)
    elif any(isinstance(message, ThreadMessage) for message in thread.inbox):
        status.wake(thread)


def archive_thread(thread: Thread) -> None:
    session = thread.session
    if thread.is_primary:
        raise ApiError("The primary thread cannot be archived; archive the session instead.")
    if thread.status == "running":
        raise ApiError(
            f'Thread {thread.id} cannot be archived while its status is "{thread.status}". '
            "Only idle threads may be archived.",
            hint="send a user.interrupt with its session_thread_id first",
        )
    if thread.archived_at is not None:
        return
    if session.terminated_at is not None:
        raise ApiError("Cannot modify archived session")
    if thread.status != "terminated":
        _terminate(thread)
    thread.archived_at = thread.updated_at
    status.settle(session)


def archive_session(session: Session) -> None:
    if session.status == "running":
        raise ApiError(
            f'Session {session.id} cannot be archived while its status is "{session.status}". '
            "Only pending or idle sessions may be archived."
        )
    if session.terminated_at is None:
        _end_session(session, "session.status_terminated")


def delete_session(session: Session) -> None:
    if session.status == "running":
        raise ApiError(
            "Cannot delete session while it is running. "
            "Send an interrupt event or wait for the session to complete."
        )
    _end_session(session, "session.deleted")


def _end_session(session: Session, last_event: str) -> None:
    routing.stream_only(session, last_event)
    session.terminated_at = session.terminated_at or session.clock.stamp()
    for thread in session.threads.values():
        thread.log.end()


def _halt(thread: Thread) -> None:
    pauses.resume(thread)
    unstarted = thread.status == "running" and not thread.announced
    if unstarted:
        status.announce(thread)
    spans.end(thread)
    _drop(thread, [*thread.turns, *thread.waiting])
    # The message that woke the thread is part of the stopped turn; later ones are overtaken.
    _abandon_inbox(thread, user_input=unstarted)


def _terminate(thread: Thread) -> None:
    for turn in thread.waiting:
        for call in turn.calls:
            calls.discard(call)
    _drop(thread, thread.waiting)
    _abandon_inbox(thread, user_input=True)
    status.terminate(thread)


def _drop(thread: Thread, dropped: list[Turn]) -> None:
    thread.owes_request = False
    for turn in list(dropped):
        (thread.waiting if turn in thread.waiting else thread.turns).remove(turn)
        for call in turn.calls:
            calls.abort(call)
        if turn.task:
            turns.close_task(thread, turn.task, report="")


def _abandon_inbox(thread: Thread, *, user_input: bool) -> None:
    """What was sent is still received, but gets no turn."""
    for message in turns.drain_inbox(thread, user_input=user_input):
        if isinstance(message, ThreadMessage):
            turns.close_task(thread, message.task, report="")
