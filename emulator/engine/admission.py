"""Whether a batch of events from the client is accepted. Nothing here changes anything."""

from collections.abc import Sequence
from dataclasses import replace

from emulator.base import limits, models
from emulator.base.errors import ApiError
from emulator.base.ids import is_well_formed
from emulator.base.text import quoted
from emulator.engine import calls
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.state import Call, Session
from emulator.schema.events import (
    SystemMessage,
    UserAnswer,
    UserCustomToolResult,
    UserDefineOutcome,
    UserEvent,
    UserInterrupt,
    UserMessage,
    UserToolConfirmation,
    UserToolResult,
)

_ALWAYS_ACCEPTED = (
    "`user.tool_confirmation`, `user.custom_tool_result`, `user.tool_result`, or `user.interrupt`"
)
_PLACE_OF_SYSTEM_MESSAGE = "must be last, and directly follow a user message or a tool result"


def check(session: Session, events: Sequence[UserEvent]) -> None:
    if session.status == "terminated":
        raise ApiError(f"Cannot send events to archived session: {session.id}")
    # Copies of the calls that the batch answers, as the events before each one will leave them.
    rehearsed: dict[str, Call] = {}
    repeats: set[int] = set()
    for index, event in enumerate(events):
        if isinstance(event, SystemMessage) and index - 1 in repeats:
            raise ApiError(
                f"Invalid system.message event at events[{index}]: it {_PLACE_OF_SYSTEM_MESSAGE}",
                hint=f"events[{index - 1}] does not count, since its call is answered or closed",
            )
        if isinstance(event, UserInterrupt):
            _check_interrupt(session, event.session_thread_id)
        elif isinstance(event, UserAnswer):
            call = _answered_call(session, index, event)
            call = rehearsed.setdefault(call.id, replace(call))
            _check_answer(call, index, event)
            if not calls.record_answer(call, event):
                repeats.add(index)
        else:
            _check_new_work(session, events, index, rehearsed)


def call_id(answer: UserAnswer) -> str:
    if isinstance(answer, UserCustomToolResult):
        return answer.custom_tool_use_id
    return answer.tool_use_id


def _check_interrupt(session: Session, thread_id: str | None) -> None:
    if thread_id is None:
        return
    if not is_well_formed("sthr", thread_id):
        raise ApiError(f"Invalid session_thread_id: {thread_id}")
    if thread_id not in session.threads or not session.threads[thread_id].kind.is_public:
        raise ApiError(f"Thread not found: {thread_id}", status=404)
    if session.threads[thread_id].status == "terminated":
        raise ApiError(f"Thread {thread_id} is terminated and cannot be interrupted")


def _check_new_work(
    session: Session, events: Sequence[UserEvent], index: int, rehearsed: dict[str, Call]
) -> None:
    event, previous = events[index], events[index - 1] if index else None

    def refuse(problem: str, code: str | None = None) -> ApiError:
        return ApiError(f"Invalid {event.type} event at events[{index}]: {problem}", code=code)

    if session.traffic.event_count + len(session.traffic.queue) + index >= limits.SESSION_EVENTS:
        raise limits.session_is_full()
    if session.feature(Budget).is_reached:
        raise ApiError(
            "session budget reached: consumed list cost has met `budget.max_list_cost`; only "
            "`user.tool_confirmation`, `user.tool_result`, `user.custom_tool_result`, and "
            "`user.interrupt` are accepted until the budget is raised"
        )

    # The primary can read a message while a child waits, as long as the session runs.
    blocking = session.open_calls if session.status == "idle" else session.primary.open_calls
    ids = [call.id for call in blocking if rehearsed.get(call.id, call).lacks_answer]
    trails_result = isinstance(previous, UserCustomToolResult | UserToolResult)
    only_messages = not any(isinstance(e, UserInterrupt | UserDefineOutcome) for e in events)
    exempt = session.async_tools and only_messages
    if isinstance(event, SystemMessage):
        exempt = trails_result or (exempt and isinstance(previous, UserMessage))
    if ids and not exempt:
        raise refuse(
            f"waiting on responses to events [{', '.join(ids)}]; only {_ALWAYS_ACCEPTED} may be "
            "sent (a `system.message` may trail a tool result)"
        )

    if isinstance(event, SystemMessage):
        model = session.agent["model"]["id"]
        if not models.model(model).system_messages:
            problem = f"`system.message` events are not supported on model {model}"
            raise refuse(problem, "model_does_not_support_mid_conversation_system")
        if index < len(events) - 1 or not (
            trails_result or isinstance(previous, UserMessage | None)
        ):
            raise refuse(f"it {_PLACE_OF_SYSTEM_MESSAGE}")
    elif isinstance(event, UserDefineOutcome):
        active = session.feature(Outcomes).active is not None
        for earlier in events[:index]:
            if isinstance(earlier, UserInterrupt):
                active &= earlier.session_thread_id not in (None, session.primary.id)
            active |= isinstance(earlier, UserDefineOutcome)
        if active:
            raise refuse("another outcome is in progress; wait for its final evaluation")


def _answered_call(session: Session, index: int, answer: UserAnswer) -> Call:
    if isinstance(answer, UserToolResult) and not session.self_hosted:
        raise ApiError(
            f"events[{index}]: `user.tool_result` may only be sent with environment credentials "
            "(the self-hosted runner's Session-Instance JWT); an API key or Console session cannot "
            "post this event type",
            status=403,
            hint=_open_calls_hint(session),
        )
    wanted, custom = call_id(answer), isinstance(answer, UserCustomToolResult)
    call = session.calls.get(wanted)
    is_result = not isinstance(answer, UserToolConfirmation)
    if call is None or (
        is_result and (not call.run_by_client or custom != (call.kind == "custom"))
    ):
        hint = _open_calls_hint(session)
        if wanted.startswith("toolu_"):
            hint = f"a call's id is the id of its event, never a toolu_ value; {hint}"
        if custom:
            problem = f"tool_use_id {wanted} does not match any custom_tool_use"
        else:
            problem = f"`tool_use_id` {quoted(wanted)} does not match any `agent.tool_use`"
        raise ApiError(f"{problem} event in this session", hint=hint)
    return call


def _check_answer(call: Call, index: int, answer: UserAnswer) -> None:
    def refuse(problem: str, hint: str = "") -> ApiError:
        return ApiError(f"Invalid {answer.type} event at events[{index}]: {problem}", hint=hint)

    if isinstance(answer, UserToolConfirmation):
        if answer.deny_message is not None and answer.result != "deny":
            raise refuse('deny_message is only allowed when result is "deny"')
        if call.permission != "ask":
            problem = f"tool use {call.id} needs no confirmation (evaluated {call.permission})"
            raise refuse(problem, _open_calls_hint(call.thread.session))
    elif call.thread.status == "terminated":
        raise refuse(f"the thread of tool use {call.id} is terminated")
    elif call.lacks_confirmation and not call.closed:
        raise refuse(f"tool use {call.id} must be confirmed before its result is sent")
    elif answer.is_error and any(block.type != "text" for block in answer.content or ()):
        raise refuse("content must be text only when is_error is true")


def _open_calls_hint(session: Session) -> str:
    listed = [
        f"{call.id} ({quoted(call.use.name)} on {quoted(call.thread.name)}, "
        f"needs {call.needed_answer})"
        for call in session.open_calls
        if call.lacks_answer
    ]
    return f"the open calls are {', '.join(listed)}" if listed else "no call is open"
