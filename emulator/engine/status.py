"""Thread status, and the session's, which is derived from it.

    idle --wake--> running --rest--> idle --terminate--> terminated

A woken thread is `running` at once for every request, but streams hear of it only at `announce`,
when it starts. `settle` follows every change, and idles the session once no thread runs.
"""

from bisect import insort

from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import patience, pauses
from emulator.engine.routing import publish
from emulator.engine.state import Call, Session, Thread

END_TURN: Json = {"type": "end_turn"}
RETRIES_EXHAUSTED: Json = {"type": "retries_exhausted"}


def wake(thread: Thread) -> None:
    if thread.status == "idle":
        thread.status, thread.reads = "running", 0
        insort(thread.session.running, thread, key=lambda each: each.created_at)
        pauses.resume(thread)
        patience.await_watcher(thread)


def wake_for_message(thread: Thread) -> None:
    """A thread that waits on the client reads its inbox only after it has been answered."""
    if not thread.open_calls:
        wake(thread)


def announce(thread: Thread) -> None:
    session = thread.session
    if session.announced != "running":
        session.announced, session.primary.log.turn_unseen = "running", False
        session.usage.active.start(session.clock.now)
        session.updated_at = publish(session.primary, {"type": "session.status_running"}).position
    thread.announced, thread.log.turn_unseen = True, False
    thread.usage.active.start(session.clock.now)
    _publish_status(thread, "running")
    thread.started_at = thread.started_at or thread.updated_at


def rest(thread: Thread, reason: Json | None = None) -> None:
    """Go idle, or say again that it is idle, now that fewer calls are open."""
    if thread.status == "running":
        thread.session.running.remove(thread)
    thread.status, thread.announced = "idle", False
    thread.usage.active.stop(thread.session.clock.now)
    if not thread.is_primary:
        thread.log.turn_unseen = not thread.log.cursors
    thread.stop_reason = reason or reason_to_rest(thread)
    _publish_status(thread, "idle", {"stop_reason": thread.stop_reason, "stop_details": None})


def reason_to_rest(thread: Thread) -> Json:
    return _requires_action(thread.open_calls) or END_TURN


def terminate(thread: Thread) -> None:
    thread.status = "terminated"
    _publish_status(thread, "terminated")
    thread.log.end()


def settle(session: Session) -> None:
    if session.status != "idle" or session.announced is None:
        return
    primary = session.primary
    reason = _requires_action(session.open_calls)
    if reason is None:
        reason = primary.stop_reason or END_TURN
        _drop_waiting_turns(primary)
    if reason != session.announced:
        session.announced, primary.log.turn_unseen = reason, not primary.log.cursors
        session.usage.active.stop(session.clock.now)
        session.usage_at_idle = session.usage.view(session.clock.now)
        publish(primary, {"type": "session.usage", "usage": session.usage_at_idle})
        idle = {"type": "session.status_idle", "stop_reason": reason, "stop_details": None}
        session.updated_at = publish(primary, idle).position


def _requires_action(calls: list[Call]) -> Json | None:
    return {"type": "requires_action", "event_ids": [call.id for call in calls]} if calls else None


def _drop_waiting_turns(primary: Thread) -> None:
    """No thread is left that could report, and a child that was stopped wakes nobody."""
    for turn in primary.waiting:
        silent = ", ".join(quoted(task.name) for task in turn.awaiting if not task.report)
        primary.session.warn(
            "dropped_turn",
            f"{turn.where}: {quoted(primary.name)} waited for {silent}, which stopped without a "
            "report, so the rest of its turn was dropped",
        )
    primary.waiting.clear()


def _publish_status(thread: Thread, status: str, fields: Json | None = None) -> None:
    event = {
        "type": f"session.thread_status_{status}",
        "agent_name": thread.agent["name"],
        "session_thread_id": thread.id,
        **(fields or {}),
    }
    thread.updated_at = publish(thread, event).position
