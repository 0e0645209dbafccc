"""Every way in which a thread stops short: errors, refusals, interrupts, archiving and deleting."""

from dataclasses import dataclass, field

from emulator.base.errors import OWN_WORDS, ApiError
from emulator.base.ids import derive_id
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import calls, pauses, reports, routing, spans, status, turns
from emulator.engine.log import Event
from emulator.engine.players import Action
from emulator.engine.session_errors import KINDS, Retry
from emulator.engine.state import Session, Thread, ThreadKind, Turn, UserInput
from emulator.engine.tasks import STOPPED, Ending, TaskResult
from emulator.engine.transitions import State
from emulator.schema.common import Status

_FAILED = TaskResult(Ending.FAILED)

# Errors and refusals


@dataclass(frozen=True)
class Fail(Action):
    """A `session.error`. What is left out is as the service usually has it for this type."""

    type: str
    retry: Retry | None = None
    message: str | None = None
    retry_after: float = 0
    fields: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Refuse(Action):
    details: Json | None = None


@turns.perform.register
def _fail(action: Fail, thread: Thread, turn: Turn | None) -> None:
    kind = KINDS[action.type]
    retry = action.retry or kind.retries[0]
    message = kind.message if action.message is None else action.message
    carries_on = retry == "retrying" and not kind.reschedules
    if not carries_on:
        spans.end(thread, is_error=True)
    routing.publish(thread, _error_event(action.type, message, retry, _fields(thread, action)))
    if retry != "retrying" and thread.kind is ThreadKind.SUBAGENT:
        reports.report_failure(thread, message)
    if retry == "exhausted":
        _exhaust(thread, breaks_off=kind.breaks_off and not thread.kind.has_one_turn)
    elif retry == "terminal" and thread.is_primary:
        _terminate_session(thread.session)
    elif retry == "terminal":
        terminate(thread, _FAILED)
    elif not carries_on:
        turns.owe_request(thread)
        status.reschedule(thread)
        pauses.sleep(thread, action.retry_after)
        pauses.take_time(thread, pauses.Moment.RETRY)


@turns.perform.register
def _refuse(action: Refuse, thread: Thread, turn: Turn | None) -> None:
    spans.end(thread)
    _drop(thread, list(thread.agenda.turns))
    status.rest_after_refusal(thread, action.details)
    if thread.kind.has_one_turn:
        terminate(thread)
    elif turns.has_prompt(thread):
        status.wake_for_message(thread)


def fail_at_once(child: Thread) -> None:
    """A terminal error strikes a child in the middle of its model request."""
    pauses.resume(child)
    turns.perform(Fail("unknown_error", "terminal"), child, None)
    status.settle(child.session)


def give_up(thread: Thread, problem: str) -> None:
    """A scenario error, or a bug of ours, ends the turn like an error that is out of retries."""
    pauses.resume(thread)
    spans.end(thread, is_error=True)
    if thread.kind is ThreadKind.SUBAGENT:
        reports.report_failure(thread, OWN_WORDS + problem)
    _drop(thread, list(thread.agenda.turns), _FAILED)
    event = _error_event("unknown_error", OWN_WORDS + problem, "exhausted", {})
    routing.publish(thread, event, routing.Mirroring.BOTH)
    _exhaust(thread)


def _exhaust(thread: Thread, *, breaks_off: bool = False) -> None:
    _drop(thread, list(thread.agenda.turns), _FAILED)
    if breaks_off:
        status.break_off(thread)
    else:
        status.rest(thread, status.RETRIES_EXHAUSTED)
    if not thread.is_primary and not breaks_off:
        terminate(thread, _FAILED)
    # The user's unread messages stay queued until the next one, but a report is not left unread.
    elif not all(isinstance(message, UserInput) for message in thread.agenda.inbox):
        status.wake_for_message(thread)


def _terminate_session(session: Session) -> None:
    for feature in session.features:
        feature.session_ending(has_failed=True)
    for child in session.children:
        if child.status != "terminated":
            stop_for_good(child)
    _halt(session.primary)
    status.terminate_session(session)
    session.on_failure()


def _error_event(kind: str, message: str, retry: str, fields: Json) -> Json:
    error = {"type": kind, "message": message, "retry_status": {"type": retry}, **fields}
    return {"type": "session.error", "error": error}


def _fields(thread: Thread, action: Fail) -> Json:
    """Those of this kind of error, with something plausible for any that cannot be null."""
    servers = (each["name"] for each in thread.agent.get("mcp_servers", ()))
    defaults = {
        "mcp_server_name": next(servers, "mcp"),
        "credential_id": derive_id("vcrd", thread.session.id),
        "vault_id": derive_id("vlt", thread.session.id),
    }
    return {name: (defaults | action.fields).get(name) for name in KINDS[action.type].fields}


# Interrupts


def interrupt(
    session: Session, event: Event, target: Thread | None, *, by_client: bool = True
) -> None:
    """Stop the target, or every thread if there is none."""
    primary = session.primary
    routing.unqueue(session, event)
    if not shows_interrupt(session, target):
        return
    reached = reached_by_interrupt(session, target)
    stopped = [thread for thread in reached if thread.is_active or thread.open_calls]
    subagents = [quoted(thread.name) for thread in stopped if thread.kind is ThreadKind.SUBAGENT]
    if subagents and by_client and not target:
        session.warn(
            "broad_interrupt",
            "a user.interrupt without session_thread_id stops every thread, and this one stopped "
            f"{', '.join(subagents)}; to stop just one, give its session_thread_id",
        )
    for thread in stopped:
        _halt(thread)
    # An interrupt that names a child leaves no trace in the session's own history.
    if primary in reached:
        _drop(primary, primary.unfinished_turns)
        for feature in session.features:
            feature.primary_interrupted()
        routing.publish(primary, event.data)
        if stopped:
            status.forget_stop_reason(primary)
    for thread in stopped:
        if not thread.is_primary:
            routing.publish(thread, event.data if thread is target else {"type": event.type})
        status.rest(thread)
        if thread.kind.has_one_turn:
            terminate(thread)
    status.settle(session)
    if primary in stopped and turns.has_prompt(primary):
        status.wake(primary)
    elif primary in stopped:
        turns.abandon_inbox(primary, user_input=True)


def shows_interrupt(session: Session, target: Thread | None) -> bool:
    """At the budget, or for a child with nothing to stop, it is accepted but never appears."""
    if target and not target.is_primary:
        return _reaches(target, target) and bool(target.is_active or target.open_calls)
    return bool(session.running or session.open_calls or not session.pause_reason)


def reached_by_interrupt(session: Session, target: Thread | None) -> list[Thread]:
    return [thread for thread in [*session.children, session.primary] if _reaches(target, thread)]


def _reaches(target: Thread | None, thread: Thread) -> bool:
    if thread.kind is ThreadKind.WORKFLOW:  # Only the agent can stop a workflow run.
        return False
    return target in (None, thread) or (
        target is thread.session.primary and thread.kind.has_one_turn
    )


# Archiving and deleting


def archive_thread(thread: Thread) -> None:
    if thread.is_primary:
        raise ApiError("The primary thread cannot be archived; archive the session instead.")
    if thread.lifecycle.archived_at is not None:
        return
    if thread.workflow_run_id:  # A run archives its threads as they end.
        raise ApiError(
            f"Workflow run {thread.workflow_run_id} is open, so its threads cannot be archived.",
            code="workflow_run_open",
        )
    if thread.is_active:
        raise ApiError(
            f'Thread {thread.id} cannot be archived while its status is "{thread.status}". '
            "Send user.interrupt with session_thread_id set to bring it to idle first.",
            hint=_still_running(thread),
        )
    if thread.session.status == "terminated":
        raise ApiError("Cannot modify archived session")
    if thread.status != "terminated":
        terminate(thread)
    status.archive(thread)
    status.settle(thread.session)


def _still_running(child: Thread) -> str:
    if child.agenda.has_just_reported or (child.request and child.request.after_report):
        return "a child runs on after its report; wait for its session.thread_status_idle"
    return ""


def archive_session(session: Session, shown: Status) -> None:
    """`shown` is the status that a read would give, which may lag."""
    if busy := _busy_status(session, shown):
        raise ApiError(
            f'Session {session.id} cannot be archived while its status is "{busy}". '
            "Only pending or idle sessions may be archived."
        )
    if session.status != "terminated":
        _close_session(session, "session.status_terminated")


def delete_session(session: Session, shown: Status) -> None:
    if _busy_status(session, shown):
        raise ApiError(
            "Cannot delete session while it is running. "
            "Send an interrupt event or wait for the session to complete."
        )
    _close_session(session, "session.deleted")


def _busy_status(session: Session, shown: Status) -> Status | None:
    return next((s for s in (session.status, shown) if s in ("running", "rescheduling")), None)


def _close_session(session: Session, last_event: str) -> None:
    for feature in session.features:
        feature.check_closing()
    routing.stream_only(session, last_event)
    status.close_session(session)
    for feature in session.features:  # After the streams have ended, so only the history shows it.
        feature.session_ending(has_failed=False)


# What they have in common


def stop_for_good(child: Thread) -> None:
    if child.kind is ThreadKind.WORKFLOW:
        _discard_calls(child)
    if child.is_active or child.open_calls:
        _halt(child)
        status.rest(child)
    terminate(child)


def terminate(child: Thread, result: TaskResult = STOPPED) -> None:
    """Its open calls get no result."""
    _discard_calls(child)
    _drop(child, child.unfinished_turns, result)
    turns.abandon_inbox(child, user_input=True)
    status.terminate(child)


def _discard_calls(child: Thread) -> None:
    for turn in child.agenda.waiting:
        for call in turn.calls:
            calls.discard(call)


def suspend(thread: Thread) -> None:
    """Idle the thread where it is. Its turn goes on with a new model request when it is woken."""
    _cut_short(thread)
    status.rest(thread)


def _cut_short(thread: Thread) -> None:
    pauses.resume(thread)
    if thread.lifecycle.state is State.STARTING:
        status.start(thread)
    spans.end(thread, is_interrupted=True)


def _halt(thread: Thread) -> None:
    """Close whatever is open. The caller says what the thread's status then is."""
    unstarted = thread.lifecycle.state is State.STARTING
    _cut_short(thread)
    _drop(thread, thread.unfinished_turns)
    # The message that woke the thread is part of the stopped turn; later ones are overtaken.
    turns.abandon_inbox(thread, user_input=unstarted)


def _drop(thread: Thread, dropped: list[Turn], result: TaskResult = STOPPED) -> None:
    turns.owe_request(thread, owed=False)
    turns.abandon_outbox(thread)
    for turn in dropped:
        turns.end(thread, turn)
        calls.abort(turn)
        if turn.task and not turn.has_answered:
            turns.close_task(thread.session, turn.task, result)
