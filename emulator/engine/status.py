"""Thread status, and the session's, which is derived from it. No other module changes either.

`settle` follows every change, and idles the session once no thread runs.
"""

from bisect import insort

from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import pauses, transitions, turns
from emulator.engine.choices import Quirk
from emulator.engine.routing import publish
from emulator.engine.state import Session, Thread
from emulator.engine.tasks import Ending
from emulator.engine.transitions import Change, State

END_TURN: Json = {"type": "end_turn"}
REFUSAL: Json = {"type": "refusal"}
RETRIES_EXHAUSTED: Json = {"type": "retries_exhausted"}
UNKNOWN_EVENT = "agent.from_a_later_release"

# What streams were told under a quirk: it equals no true status, so the next one is published.
_MISLEADING = "misleading"
_WITH_DETAILS = ("refusal", "requires_action")


def wake(thread: Thread) -> None:
    if thread.lifecycle.state is State.IDLE:
        _change(thread, Change.WAKE)
        pauses.resume(thread)
        for feature in thread.session.features:
            feature.thread_woke(thread)
        pauses.take_time(thread, pauses.Moment.START)


def wake_unprompted(thread: Thread) -> None:
    """No turn begins, so the thread waits for no watcher."""
    if thread.lifecycle.state is State.IDLE:
        _change(thread, Change.WAKE)
        pauses.resume(thread)
        pauses.take_time(thread, pauses.Moment.SECOND_IDLE)


def wake_for_message(thread: Thread) -> None:
    """A thread that waits on the client, or at the budget, reads its inbox only afterwards."""
    if not thread.is_blocked and not thread.is_at_limit:
        wake(thread)


def announce_running(session: Session) -> None:
    if session.lifecycle.announced != "running":
        session.usage.active.start(session.clock.now)
        _publish_session_status(session, "running", {"type": "session.status_running"})


def start(thread: Thread) -> None:
    session, lifecycle = thread.session, thread.lifecycle
    announce_running(session)
    _change(thread, Change.START)
    thread.usage.active.start(session.clock.now)
    _publish_status(thread, "running")
    lifecycle.started_at = lifecycle.started_at or lifecycle.updated_at
    if session.choices.quirk(Quirk.UNKNOWN_EVENTS):
        publish(thread, {"type": UNKNOWN_EVENT})
    for feature in session.features:
        feature.thread_started(thread)


def reschedule(thread: Thread) -> None:
    _change(thread, Change.RESCHEDULE)
    _publish_status(thread, "rescheduled")


def rest(thread: Thread, reason: Json | None = None, details: Json | None = None) -> None:
    """Go idle, or say again that it is idle, now that fewer calls are open."""
    session, lifecycle = thread.session, thread.lifecycle
    _change(thread, Change.REST)
    lifecycle.stop_reason, lifecycle.stop_details = reason or reason_to_rest(thread), details
    _publish_thread_idle(thread)
    for feature in session.features:
        feature.thread_rested(thread)
    leaves_children = thread.is_primary and session.running and lifecycle.stop_reason == END_TURN
    if (
        leaves_children
        and not session.is_kept_running
        and session.choices.quirk(Quirk.EARLY_END_TURN)
    ):
        _publish_idle(session, END_TURN)
        session.lifecycle.announced = _MISLEADING


def rest_after_refusal(thread: Thread, details: Json | None) -> None:
    """An open call comes first as the stop reason, and then only the details tell of a refusal."""
    if thread.open_calls or (thread.is_primary and thread.session.open_calls):
        details = details or REFUSAL | {"category": None, "explanation": None}
    rest(thread, _requires_action(thread.session, thread.open_call_ids) or REFUSAL, details)


def break_off(thread: Thread) -> None:
    """Go idle as after a billing error: with a session idle on its own stream, and nothing else."""
    session, lifecycle = thread.session, thread.lifecycle
    if thread.is_primary and session.is_kept_running:
        rest(thread, RETRIES_EXHAUSTED)
        return
    _change(thread, Change.REST)
    lifecycle.stop_reason, lifecycle.stop_details = RETRIES_EXHAUSTED, None
    idle = {"type": "session.status_idle", "stop_reason": RETRIES_EXHAUSTED, "stop_details": None}
    lifecycle.updated_at = publish(thread, idle).position
    if thread.is_primary:
        session.lifecycle.announced = RETRIES_EXHAUSTED
        session.lifecycle.updated_at = lifecycle.updated_at
        session.lifecycle.usage_at_idle = session.usage.view(session.clock.now)
        for feature in session.features:
            feature.session_idled()


def before_confirming(thread: Thread) -> None:
    """Under `stale_idle`, the primary's running pair comes before a child's confirmation."""
    session = thread.session
    is_childs = not thread.is_primary and session.status == "idle"
    if (
        is_childs
        and not session.lifecycle.primary_is_roused
        and session.choices.quirk(Quirk.STALE_IDLE)
    ):
        _rouse_primary(session)


def reason_to_rest(thread: Thread) -> Json:
    return _requires_action(thread.session, thread.open_call_ids) or END_TURN


def forget_stop_reason(thread: Thread) -> None:
    """However its last turn ended, that no longer gives the session's stop reason."""
    thread.lifecycle.stop_reason, thread.lifecycle.stop_details = END_TURN, None


def terminate(child: Thread) -> None:
    _change(child, Change.TERMINATE)
    _publish_status(child, "terminated")
    child.log.end()
    for feature in child.session.features:
        feature.thread_terminated(child)


def archive(child: Thread) -> None:
    child.lifecycle.archived_at = child.lifecycle.updated_at


def terminate_session(session: Session) -> None:
    """After an error. The primary's end is reported for the session alone."""
    primary, lifecycle = session.primary, session.lifecycle
    _change(primary, Change.TERMINATE)
    session.usage.active.stop(session.clock.now)
    lifecycle.usage_at_idle = session.usage.view(session.clock.now)
    lifecycle.terminated_at = publish(primary, {"type": "session.status_terminated"}).position
    primary.log.end()


def close_session(session: Session) -> None:
    """When it is archived or deleted. Its threads keep their status."""
    session.lifecycle.terminated_at = session.lifecycle.terminated_at or session.clock.stamp()
    for thread in session.threads.values():
        thread.log.end()


def abandon(session: Session) -> None:
    """Stop every thread where it is, without an event and without asking any other rule."""
    for thread in list(session.running):
        _change(thread, Change.ABANDON)


def settle(session: Session) -> None:
    session.note_change()
    for feature in session.features:
        feature.settling()
    lifecycle, status = session.lifecycle, session.status
    if status != lifecycle.settled:
        lifecycle.previous, lifecycle.settled = lifecycle.settled, status
        lifecycle.changes += 1
    if lifecycle.primary_is_roused or (
        _last_idle_is_stale(session) and session.choices.quirk(Quirk.STALE_IDLE)
    ):
        _repeat_last_idle(session)
    if status == "rescheduling" and lifecycle.announced != status:
        _publish_session_status(session, status, {"type": "session.status_rescheduled"})
    if status == "idle" and lifecycle.announced is not None:
        _idle(session)


def publish_usage(session: Session) -> None:
    usage = session.lifecycle.usage_at_idle = session.usage.view(session.clock.now)
    event = {"type": "session.usage", "usage": usage}
    for feature in session.features:
        event |= feature.usage_fields()
    publish(session.primary, event)


def _change(thread: Thread, change: Change) -> None:
    was_active, running = thread.is_active, thread.session.lifecycle.running
    thread.lifecycle.state = transitions.after(thread.lifecycle.state, change)
    if thread.is_active and not was_active:
        insort(running, thread, key=lambda each: each.created_at)
    elif was_active and not thread.is_active:
        running.remove(thread)
        thread.usage.active.stop(thread.session.clock.now)


def _idle(session: Session) -> None:
    primary = session.primary
    reason = _requires_action(session, session.open_call_ids) or session.pause_reason
    if not reason:
        _drop_waiting_turns(primary)
        if (last := primary.lifecycle.stop_reason) in (REFUSAL, RETRIES_EXHAUSTED):
            reason = last
        elif any(feature.needs_primary() for feature in session.features):
            wake(primary)
            return
    session.usage.active.stop(session.clock.now)
    if (reason := reason or END_TURN) != session.lifecycle.announced:
        _publish_idle(session, reason)
        for feature in session.features:
            feature.session_idled()


def _requires_action(session: Session, ids: list[str]) -> Json | None:
    if not ids:
        return None
    window = session.choices.quirk(Quirk.EVENT_IDS_WINDOW) or None
    return {"type": "requires_action", "event_ids": ids[:window]}


def _last_idle_is_stale(session: Session) -> bool:
    last = session.lifecycle.announced
    listed = last.get("event_ids", ()) if isinstance(last, dict) else ()
    return bool(listed) and not set(session.open_call_ids).issuperset(listed)


def _repeat_last_idle(session: Session) -> None:
    primary, last = session.primary, session.lifecycle.announced
    assert isinstance(last, dict)
    # An answer to a child briefly wakes the primary, which is where the stale idle comes from.
    if session.running and not primary.is_active and not session.lifecycle.primary_is_roused:
        _rouse_primary(session)
    if session.lifecycle.primary_is_roused:
        session.lifecycle.primary_is_roused = False
        _publish_thread_idle(primary)
    _publish_idle(session, last)
    session.lifecycle.announced = {"type": _MISLEADING}


def _rouse_primary(session: Session) -> None:
    session.lifecycle.primary_is_roused = True
    publish(session.primary, {"type": "session.status_running"})
    _publish_status(session.primary, "running")


def _drop_waiting_turns(primary: Thread) -> None:
    """No thread is left that could report, and a child that was stopped wakes nobody."""
    for turn in list(primary.agenda.waiting):
        mute = [t for t in turn.awaiting if not t.result or t.result.ending is Ending.STOPPED]
        primary.session.warn(
            "dropped_turn",
            f"{quoted(primary.name)} waited for "
            f"{', '.join(quoted(task.name) for task in mute)}, which stopped without a report, so "
            "the rest of its turn was dropped",
            primary,
            turn.moves.where,
        )
        turns.end(primary, turn)


def _publish_idle(session: Session, reason: Json) -> None:
    publish_usage(session)
    details = session.primary.lifecycle.stop_details if reason["type"] in _WITH_DETAILS else None
    idle = {"type": "session.status_idle", "stop_reason": reason, "stop_details": details}
    _publish_session_status(session, reason, idle)


def _publish_session_status(session: Session, announced: str | Json, event: Json) -> None:
    session.lifecycle.announced = announced
    session.lifecycle.updated_at = publish(session.primary, event).position


def _publish_thread_idle(thread: Thread) -> None:
    reason, details = thread.lifecycle.stop_reason, thread.lifecycle.stop_details
    _publish_status(thread, "idle", stop_reason=reason, stop_details=details)


def _publish_status(thread: Thread, status: str, **fields: object) -> None:
    if not thread.kind.is_public:
        return
    event = {
        "type": f"session.thread_status_{status}",
        "agent_name": thread.agent["name"],
        "session_thread_id": thread.id,
        **fields,
    }
    thread.lifecycle.updated_at = publish(thread, event).position
