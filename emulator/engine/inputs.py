"""What a batch of events from the client does."""

from collections.abc import Sequence

from emulator.base.clock import format_time
from emulator.base.wire import Json, text_of
from emulator.engine import admission, calls, endings, routing, status
from emulator.engine.state import Session, Thread, UserInput
from emulator.schema.events import (
    UserAnswer,
    UserEvent,
    UserInterrupt,
    UserMessage,
    UserToolConfirmation,
)


def send(session: Session, events: Sequence[UserEvent]) -> list[Json]:
    """Apply all of the events or none, and return them as the response echoes them."""
    admission.check(session, events)
    session.primary.reads = 0
    echoes: list[Json] = []
    answered: dict[Thread, None] = {}
    for event in events:
        if isinstance(event, UserMessage):
            echoes.append(_message(session, event))
        elif isinstance(event, UserInterrupt):
            echoes.append(_interrupt(session, event))
        else:
            echoes += _answer(session, event, answered)

    processed: dict[str, Json] = {}
    for thread in answered:
        processed |= calls.process_answers(thread)
    status.settle(session)
    return [_with_time(session, echo, processed) for echo in echoes]


def _message(session: Session, message: UserMessage) -> Json:
    event = routing.accept(session.primary, message.dump())
    session.primary.inbox.append(UserInput(event, text_of(event.data["content"])))
    status.wake_for_message(session.primary)
    return event.data


def _interrupt(session: Session, interrupt: UserInterrupt) -> Json:
    event = routing.accept(session.primary, interrupt.dump())
    endings.interrupt(session, event, admission.interrupt_target(session, interrupt))
    return event.data


def _answer(session: Session, answer: UserAnswer, answered: dict[Thread, None]) -> list[Json]:
    call = session.calls[admission.call_id(answer)]
    is_confirmation = isinstance(answer, UserToolConfirmation)
    counts = admission.record_answer(call, answer)
    if not counts and not is_confirmation:
        return []
    event = routing.accept(call.thread, answer.dump() if is_confirmation else call.result or {})
    if counts:
        call.unprocessed.append(event)
        answered[call.thread] = None
    else:
        session.queue.remove(event)
    return [event.data]


def _with_time(session: Session, echo: Json, processed: dict[str, Json]) -> Json:
    """A result echoes with a time, even one that has to wait for an earlier call's."""
    if not echo["type"].endswith("tool_result"):
        return echo
    return processed.get(echo["id"]) or echo | {"processed_at": format_time(session.clock.stamp())}
