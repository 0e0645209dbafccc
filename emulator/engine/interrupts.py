"""`user.interrupt`."""

from emulator.base.text import quoted
from emulator.engine import outcomes, routing, status, stopping, turns
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread


def interrupt(session: Session, event: Event, target: Thread | None) -> None:
    """Stop the target, or every thread if there is none."""
    primary = session.primary
    session.queue.remove(event)
    if session.at_budget and not session.running and not session.open_calls:
        return  # Accepted, but it never appears.

    reached = [thread for thread in [*session.children, primary] if _reaches(target, thread)]
    stopped = [thread for thread in reached if thread.is_active or thread.open_calls]
    children = [quoted(t.name) for t in stopped if not t.is_primary and not t.is_advisor]
    if children and not target:
        session.warn(
            "broad_interrupt",
            "a user.interrupt without session_thread_id stops every thread, and this one stopped "
            f"{', '.join(children)}; to stop just one, give its session_thread_id",
        )
    for thread in stopped:
        stopping.halt(thread)

    # An interrupt that names a child leaves no trace in the session's own history.
    if primary in reached:
        stopping.drop(primary, [*primary.turns, *primary.waiting])
        outcomes.interrupt(session)
        routing.publish(primary, event.data)
        if stopped:
            primary.stop_reason = status.END_TURN
    for thread in stopped:
        if not thread.is_primary:
            routing.publish(thread, event.data if thread is target else {"type": event.type})
        status.rest(thread)
        if thread.is_advisor:
            stopping.terminate(thread)
    status.settle(session)
    if primary in stopped and turns.has_prompt(primary):
        status.wake(primary)
    elif primary in stopped:
        turns.drain_inbox(primary)


def _reaches(target: Thread | None, thread: Thread) -> bool:
    if thread.run:  # Only the agent can stop a workflow run.
        return False
    return target is None or target is thread or (target.is_primary and thread.is_advisor)
