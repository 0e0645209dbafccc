"""What a batch of events from the client does."""

from collections.abc import Sequence
from functools import partial

from emulator.base.clock import format_time
from emulator.base.text import quoted
from emulator.base.wire import Json, text_of
from emulator.engine import admission, calls, routing, status, stopping, turns
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.patience import Patience
from emulator.engine.features.slow_interrupts import SlowInterrupts
from emulator.engine.features.workflows import Workflows
from emulator.engine.state import Call, Session, Thread, UserInput
from emulator.schema.events import (
    SystemMessage,
    UserAnswer,
    UserDefineOutcome,
    UserEvent,
    UserInterrupt,
    UserMessage,
    UserToolConfirmation,
)


def send(session: Session, events: Sequence[UserEvent]) -> list[Json]:
    """Apply all of the events or none, and return them as the response echoes them."""
    admission.check(session, events)
    session.note_error(None)
    routing.note_activity(session)
    session.feature(Patience).note_sent()
    echoes: list[Json] = []
    answered: dict[str, Thread] = {}  # By the id of the call.
    for event in events:
        if isinstance(event, UserInterrupt):
            echoes.append(_interrupt(session, event))
        elif isinstance(event, UserAnswer):
            echoes += _answer(session, event, answered)
        else:
            echoes.append(_message(session, event))

    processed: dict[str, Json] = {}
    for thread in dict.fromkeys(answered.values()):
        processed |= calls.process_answers(thread)
    primary = session.primary
    ends_in_system_message = events and isinstance(events[-1], SystemMessage)
    if ends_in_system_message and not (primary.is_active or primary.is_blocked):
        # It starts no turn, so nothing else would log it.
        turns.log_without_turn(primary, session.traffic.queue[-1])
    status.settle(session)
    return [_with_time(session, echo, processed) for echo in echoes]


def apply_held_back(session: Session) -> None:
    """After a restart, a slow interrupt and the messages behind it are only in the queue."""
    inbox = session.primary.agenda.inbox
    delivered = {message.event for message in inbox if isinstance(message, UserInput)}
    for event in [each for each in session.traffic.queue if each not in delivered]:
        if event.type == "user.interrupt":
            target = session.threads.get(event.data.get("session_thread_id") or "")
            stopping.interrupt(session, event, target, by_client=False)
        elif event.type == "user.message":
            _deliver(session, UserInput(event, text_of(event.data["content"])))


def _message(session: Session, message: UserMessage | UserDefineOutcome | SystemMessage) -> Json:
    interrupts = session.feature(SlowInterrupts)
    if not isinstance(message, UserMessage):  # Only a message can wait behind an interrupt.
        interrupts.finish()
    if isinstance(message, UserDefineOutcome):
        event, text = session.feature(Outcomes).define(message), message.description
    else:
        event = routing.accept(session.primary, message.dump())
        text = text_of(event.data["content"])
    session.feature(Patience).note_message()
    interrupts.after_interrupts(partial(_deliver, session, UserInput(event, text)))
    return event.data


def _deliver(session: Session, message: UserInput) -> None:
    turns.deliver(session.primary, message)
    if message.event.type != "system.message":
        session.feature(Workflows).note_message()
        status.wake_for_message(session.primary)


def _interrupt(session: Session, interrupt: UserInterrupt) -> Json:
    event = routing.accept(session.primary, interrupt.dump())
    target = session.threads.get(interrupt.session_thread_id or "")
    session.feature(SlowInterrupts).interrupt(event, target)
    return event.data


def _answer(session: Session, answer: UserAnswer, answered: dict[str, Thread]) -> list[Json]:
    call = session.calls[admission.call_id(answer)]
    _warn_of_mistakes(call, answer)
    if echo := calls.accept_answer(call, answer):
        answered[call.id] = call.thread
        return [echo]
    if isinstance(answer, UserToolConfirmation):
        return [routing.echo(call.thread, answer.dump())]
    # A repeated result is echoed only if the one that counts came in the same request.
    if call.client_result and call.id in answered:
        return [routing.echo(call.thread, {"is_error": False} | answer.dump())]
    return []


def _warn_of_mistakes(call: Call, answer: UserAnswer) -> None:
    thread, subject = call.thread, f"{answer.type} for {quoted(call.use.name)} ({call.id})"
    if answer.session_thread_id not in (None, thread.id):
        thread.session.warn(
            "wrong_thread_id",
            f"the {subject} names the thread {quoted(answer.session_thread_id or '')}, but "
            f"the call was made by {quoted(thread.name)} ({thread.id})",
            thread,
        )
    if call.confirmation if isinstance(answer, UserToolConfirmation) else call.client_result:
        thread.session.warn(
            "duplicate_answer",
            f"a second {subject} had no effect, but if the tool ran again for it, so did its side "
            "effects; several idles can list one call, so keep track of the answered ids",
            thread,
        )


def _with_time(session: Session, echo: Json, processed: dict[str, Json]) -> Json:
    """A result echoes with a time, even one that has to wait for an earlier call's."""
    if not echo["type"].endswith("tool_result"):
        return echo
    return processed.get(echo["id"]) or echo | {"processed_at": format_time(session.clock.stamp())}
