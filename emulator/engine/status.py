"""Thread status, and the session's, which is derived from it.

    idle --wake--> running --rest--> idle --terminate--> terminated
                    |   ^
         reschedule v   | announce
                 rescheduling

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
BUDGET_REACHED: Json = {"type": "budget_reached"}
REFUSAL: Json = {"type": "refusal"}
RETRIES_EXHAUSTED: Json = {"type": "retries_exhausted"}
UNKNOWN_EVENT = "agent.from_a_later_release"

# What streams were told under a quirk: it equals no true status, so the next one is published.
_MISLEADING = "misleading"


def wake(thread: Thread) -> None:
    if thread.status == "idle":
        thread.status, thread.reads = "running", 0
        insort(thread.session.running, thread, key=lambda each: each.created_at)
        pauses.resume(thread)
        patience.await_watcher(thread)
        pauses.take_time(thread, 0.13 if thread.is_primary else 0.28)


def wake_for_message(thread: Thread) -> None:
    """A thread that waits on the client reads its inbox only after it has been answered."""
    if not thread.is_blocked:
        wake(thread)


def announce(thread: Thread) -> None:
    session = thread.session
    if session.announced != "running":
        session.primary.log.turn_unseen = False
        session.usage.active.start(session.clock.now)
        _publish_session_status(session, "running", {"type": "session.status_running"})
    thread.status, thread.announced, thread.log.turn_unseen = "running", True, False
    thread.usage.active.start(session.clock.now)
    _publish_status(thread, "running")
    thread.started_at = thread.started_at or thread.updated_at
    if session.settings.quirks.unknown_events:
        publish(thread, {"type": UNKNOWN_EVENT})


def reschedule(thread: Thread) -> None:
    thread.status, thread.announced = "rescheduling", False
    _publish_status(thread, "rescheduled")


def rest(thread: Thread, reason: Json | None = None, details: Json | None = None) -> None:
    """Go idle, or say again that it is idle, now that fewer calls are open."""
    session = thread.session
    deactivate(thread)
    thread.stop_reason, thread.stop_details = reason or reason_to_rest(thread), details
    _publish_status(thread, "idle", {"stop_reason": thread.stop_reason, "stop_details": details})
    if not thread.is_primary:
        thread.log.turn_unseen = not thread.log.cursors
    # A budget is reported on as it is spent. If nothing else runs, the session's idle does that.
    if session.budget and session.running and (not thread.is_primary or reason == BUDGET_REACHED):
        _publish_usage(session)
    leaves_children = thread.is_primary and session.running and thread.stop_reason == END_TURN
    if leaves_children and session.settings.quirks.early_end_turn:
        _publish_idle(session, END_TURN)
        session.announced = _MISLEADING


def reason_to_rest(thread: Thread) -> Json:
    return _requires_action(thread.open_calls) or END_TURN


def deactivate(thread: Thread) -> None:
    if thread.is_active:
        thread.session.running.remove(thread)
    thread.status, thread.announced = "idle", False
    thread.usage.active.stop(thread.session.clock.now)


def terminate(thread: Thread) -> None:
    deactivate(thread)
    thread.status = "terminated"
    _publish_status(thread, "terminated")
    thread.log.end()


def settle(session: Session) -> None:
    status = session.status
    if status != session.settled_status:
        session.previous_status, session.settled_status = session.settled_status, status
        session.status_changes += 1
    if session.settings.quirks.stale_idle:
        _repeat_stale_idle(session)
    _pause_runs(session)
    if status == "rescheduling" and session.announced != status:
        _publish_session_status(session, status, {"type": "session.status_rescheduled"})
    if status != "idle" or session.announced is None:
        return
    reason = _requires_action(session.open_calls) or (session.at_budget and BUDGET_REACHED)
    if not reason:
        ended_badly = session.primary.stop_reason in (REFUSAL, RETRIES_EXHAUSTED)
        reason = (ended_badly and session.primary.stop_reason) or END_TURN
        _drop_waiting_turns(session.primary)
        if not ended_badly and session.active_outcome:  # Nothing else would get it graded.
            wake(session.primary)
            return
    if reason != session.announced:
        session.primary.log.turn_unseen = not session.primary.log.cursors
        session.usage.active.stop(session.clock.now)
        _publish_idle(session, reason)


def _requires_action(calls: list[Call]) -> Json | None:
    if not calls:
        return None
    window = calls[0].thread.session.settings.quirks.event_ids_window or None
    return {"type": "requires_action", "event_ids": [call.id for call in calls[:window]]}


def _repeat_stale_idle(session: Session) -> None:
    """Once calls have closed, the last idle that listed them comes again."""
    last = session.announced
    if not isinstance(last, dict):
        return
    if all(session.calls[each].is_open for each in last.get("event_ids", ())):
        return
    primary = session.primary
    # An answer to a child briefly wakes the primary, which is where the stale idle comes from.
    if session.running and not primary.is_active:
        reason = primary.stop_reason
        publish(primary, {"type": "session.status_running"})
        _publish_status(primary, "running")
        _publish_status(
            primary, "idle", {"stop_reason": reason, "stop_details": primary.stop_details}
        )
    _publish_idle(session, last)
    session.announced = {"type": _MISLEADING}


def _pause_runs(session: Session) -> None:
    for run in session.open_runs:
        at_rest = not run.paused and not any(thread.is_active for thread in run.threads)
        if at_rest and any(thread.stop_reason == BUDGET_REACHED for thread in run.threads):
            run.paused = True
            publish(
                session.primary, {"type": "workflow_run.status_idle", "workflow_run_id": run.id}
            )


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


def _publish_usage(session: Session) -> None:
    session.usage_at_idle = session.usage.view(session.clock.now)
    budget = {"budget": session.budget} if session.budget else {}
    publish(session.primary, {"type": "session.usage", "usage": session.usage_at_idle, **budget})


def _publish_idle(session: Session, reason: Json) -> None:
    _publish_usage(session)
    details = session.primary.stop_details if reason == REFUSAL else None
    idle = {"type": "session.status_idle", "stop_reason": reason, "stop_details": details}
    _publish_session_status(session, reason, idle)


def _publish_session_status(session: Session, announced: str | Json, event: Json) -> None:
    session.announced = announced
    session.updated_at = publish(session.primary, event).position


def _publish_status(thread: Thread, status: str, fields: Json | None = None) -> None:
    event = {
        "type": f"session.thread_status_{status}",
        "agent_name": thread.agent["name"],
        "session_thread_id": thread.id,
        **(fields or {}),
    }
    thread.updated_at = publish(thread, event).position
