"""Turns that go wrong: `session.error` and what follows from it, refusals, and scenario errors."""

from emulator.base.errors import OWN_WORDS, ScenarioError
from emulator.base.ids import derive_id
from emulator.base.wire import Json
from emulator.engine import pauses, routing, spans, status, stopping, turns, workflows
from emulator.engine.state import Session, Thread, Turn, UserInput
from emulator.scenario.session_errors import ErrorSpec
from emulator.scenario.steps import Error, Refuse


def play_error(thread: Thread, turn: Turn, step: Error) -> None:
    spec = step.error
    retry = spec.retry or spec.kind.retries[0]
    message = spec.message.text(turns.lookup(thread, turn)) if spec.message else spec.kind.message
    carries_on = retry == "retrying" and not spec.kind.reschedules
    if not carries_on:
        spans.end(thread, is_error=True)
    routing.publish(thread, _error_event(spec.type, message, retry, _details(thread, spec)))
    if retry == "exhausted":
        _exhaust(thread)
    elif retry == "terminal" and thread.is_primary:
        _terminate_session(thread.session)
    elif retry == "terminal":
        stopping.terminate(thread)
    elif not carries_on:
        status.reschedule(thread)
        pauses.delay(thread, "sleep", spec.retry_after)
        pauses.take_time(thread, 1.0)


def play_refusal(thread: Thread, turn: Turn, step: Refuse) -> None:
    details = None
    if refusal := step.refuse:
        explanation = refusal.explanation and refusal.explanation.text(turns.lookup(thread, turn))
        details = {"type": "refusal", "category": refusal.category, "explanation": explanation}
    spans.end(thread)
    stopping.drop(thread, list(thread.turns))
    status.rest(thread, status.REFUSAL, details)
    if thread.on_end:
        stopping.terminate(thread)
    elif turns.has_prompt(thread):
        status.wake_for_message(thread)


def fail(thread: Thread, error: ScenarioError) -> None:
    """A scenario error ends the turn as an error does whose retries have run out."""
    thread.session.report_error(error)
    spans.end(thread, is_error=True)
    stopping.drop(thread, list(thread.turns))
    event = _error_event("unknown_error", f"{OWN_WORDS}{error}", "exhausted", {})
    routing.publish(thread, event, routing.Route.BOTH)
    _exhaust(thread)


def _exhaust(thread: Thread) -> None:
    stopping.drop(thread, list(thread.turns))
    status.rest(thread, status.RETRIES_EXHAUSTED)
    if not thread.is_primary:
        stopping.terminate(thread)
    # The user's unread messages stay queued until the next one, but a report is not left unread.
    elif not all(isinstance(message, UserInput) for message in thread.inbox):
        status.wake_for_message(thread)


def _terminate_session(session: Session) -> None:
    primary = session.primary
    workflows.stop_all(session)
    for child in session.children:
        if child.status != "terminated":
            stopping.stop_for_good(child)
    stopping.halt(primary)
    status.deactivate(primary)
    primary.status = "terminated"  # Its end is reported for the session alone.
    session.usage.active.stop(session.clock.now)
    session.usage_at_idle = session.usage.view(session.clock.now)
    session.terminated_at = routing.publish(primary, {"type": "session.status_terminated"}).position
    primary.log.end()
    session.on_failure()


def _error_event(kind: str, message: str, retry: str, details: Json) -> Json:
    error = {"type": kind, "message": message, "retry_status": {"type": retry}, **details}
    return {"type": "session.error", "error": error}


def _details(thread: Thread, spec: ErrorSpec) -> Json:
    """The fields of this kind of error, with something plausible for those that cannot be null."""
    defaults = {
        "mcp_server_name": next(
            (each["name"] for each in thread.agent.get("mcp_servers", ())), "mcp"
        ),
        "credential_id": derive_id("vcrd", thread.session.id),
        "vault_id": derive_id("vlt", thread.session.id),
    }
    stated = {name: getattr(spec, name) for name in spec.kind.fields}
    return {name: defaults.get(name) if value is None else value for name, value in stated.items()}
