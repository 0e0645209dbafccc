"""Tool calls: making them, waiting for the client, and closing them with their results."""

from dataclasses import dataclass

from emulator.base.errors import ScenarioError
from emulator.base.input_schemas import violation
from emulator.base.text import quoted
from emulator.base.wire import Json, encode
from emulator.engine import pauses, permissions, routing, spans, status, tool_results, turns
from emulator.engine.players import Action, ToolResult, ToolUse
from emulator.engine.state import Call, Thread, Turn
from emulator.schema.events import UserAnswer, UserToolConfirmation

_USE_TYPES = {
    "built_in": "agent.tool_use",
    "mcp": "agent.mcp_tool_use",
    "custom": "agent.custom_tool_use",
}


@dataclass(frozen=True)
class CallTools(Action):
    """One call, or several in parallel."""

    uses: list[ToolUse]


@turns.perform.register
def _call_tools(action: CallTools, thread: Thread, turn: Turn) -> None:
    write(thread, turn, action.uses)
    spans.end(thread)
    if not thread.open_calls:
        pauses.take_time(thread, pauses.Moment.TOOL)


def write(thread: Thread, turn: Turn, uses: list[ToolUse]) -> None:
    """Put the calls in the model's reply. They run once its request has ended."""
    session = thread.session
    # Whatever can fail comes first, so that a scenario error leaves no call half made.
    rulings = [permissions.evaluate(thread.agent, use) for use in uses]
    for use in uses:
        spans.write(thread, encode([use.name, use.input]))
    # With async tools, a script makes the calls after the request, and at the budget it cannot.
    if session.async_tools and thread.kind.is_public and spans.will_pause_session(thread):
        turn.withheld = CallTools(uses)
        return
    for use, ruling in zip(uses, rulings, strict=True):
        call = Call(session.ids.new("sevt"), thread, use, ruling.kind, ruling.permission)
        call.is_disabled = ruling.evaluation is None
        if call.kind == "custom":
            _check_input(thread, use)
        session.calls[call.id] = call
        turn.calls.append(call)
        if call.lacks_answer:
            turn.open_calls[call.id] = call
        event = {
            "type": _USE_TYPES[call.kind],
            "id": call.id,
            "name": use.name,
            "input": use.input,
            "evaluated_permission": call.permission,
            "evaluation": ruling.evaluation,
            "mcp_server_name": use.server,
        }
        routing.publish(thread, {key: value for key, value in event.items() if value is not None})
    turn.owes_second_idle = not session.async_tools and _mixes_built_in_with_custom(turn.calls)
    turns.set_aside(thread, turn)


def take_withheld(turn: Turn) -> Action | None:
    """Once the budget is raised, the model makes these calls again."""
    withheld, turn.withheld = turn.withheld, None
    return withheld


def _mixes_built_in_with_custom(batch: list[Call]) -> bool:
    kinds = {call.kind for call in batch if call.permission == "allow" and not call.run_by_client}
    return "built_in" in kinds and any(c.kind == "custom" and c.lacks_answer for c in batch)


def begin_second_idle(thread: Thread) -> None:
    """After a reply with a built-in and a custom call, the idle thread runs and idles once more.

    The service does so unprompted, and its second idle names the same calls.
    """
    for turn in thread.agenda.waiting if thread.status == "idle" else ():
        if turn.owes_second_idle and turn.open_calls:
            turn.owes_second_idle = False
            status.wake_unprompted(thread)


def record_answer(call: Call, answer: UserAnswer) -> bool:
    """Note the answer on the call. False if it repeats one, or comes too late to matter."""
    if not call.lacks_answer:
        return False
    if not isinstance(answer, UserToolConfirmation):
        call.client_result = {"is_error": False} | answer.dump()
    elif call.lacks_confirmation:
        call.confirmation = answer.dump()
    else:
        return False
    return True


def accept_answer(call: Call, answer: UserAnswer) -> Json | None:
    """Queue the answer, and return its echo. None if it has no effect."""
    if not record_answer(call, answer):
        return None
    is_confirmation = isinstance(answer, UserToolConfirmation)
    data = answer.dump() if is_confirmation else call.client_result or {}
    call.unprocessed.append(event := routing.accept(call.thread, data))
    return event.data


def process_answers(thread: Thread) -> dict[str, Json]:
    """Log the answers whose time has come, and return them by id. They go in call order."""
    processed: dict[str, Json] = {}
    for turn in thread.agenda.waiting:
        for call in _next_in_order(turn):
            if call.unprocessed and call.unprocessed[0].type == "user.tool_confirmation":
                status.before_confirming(thread)
            processed |= _log_answers(call)
            if not call.lacks_answer:
                del turn.open_calls[call.id]
    if turn_with_calls_to_run(thread):
        status.wake(thread)
    elif thread.status == "idle" and status.reason_to_rest(thread) != thread.lifecycle.stop_reason:
        status.rest(thread)
    return processed


def _next_in_order(turn: Turn) -> list[Call]:
    """Up to the first that still lacks an answer. With async tools, none waits for another."""
    ready = []
    for call in turn.open_calls.values():
        ready.append(call)
        if call.lacks_answer and not call.thread.session.async_tools:
            break
    return ready


def turn_with_calls_to_run(thread: Thread) -> Turn | None:
    for turn in thread.agenda.waiting:
        if turn.calls and (not turn.open_calls or _ready_early(turn)):
            return turn
    return None


def _ready_early(turn: Turn) -> list[Call]:
    """Only with async tools does a call run while another of its batch waits for the client."""
    if not turn.calls[0].thread.session.async_tools:
        return []
    waiting = (c for c in turn.calls if not (c.closed or c.needs_earlier_results))
    return [c for c in waiting if c.id not in turn.open_calls and c.client_result is None]


def run(thread: Thread, turn: Turn) -> None:
    """Run the calls that can. The player sees the results in call order, once all are in."""
    if turn.open_calls:
        for call in _ready_early(turn):
            try:
                _close(call, tool_results.of(call, turn))
            except ScenarioError:  # The scripted result quotes one that the player has not seen.
                call.needs_earlier_results = True
        return
    if all(task.result for task in turn.awaiting):  # The same reply may have given out tasks.
        turns.take_up(thread, turn)
    for call in turn.calls:
        result = call.result or _close(call, tool_results.of(call, turn))
        thread.context.add(text := result.text)
        thread.session.runtime.count_stored(len(text))
        turn.moves.see(call.use, result)
    turn.calls = []


def close_without_tool(thread: Thread) -> None:
    """With async tools, an update of the agent closes the open calls of the tools it removes."""
    removed = [c for c in thread.open_calls if not permissions.is_available(thread.agent, c.use)]
    if removed and thread.session.async_tools:
        for call in removed:
            _close(call, tool_results.unavailable(call))
        process_answers(thread)
        status.settle(thread.session)


def abort(turn: Turn) -> None:
    """Close the calls that will never finish. A result that the client has sent still counts."""
    in_turn = _next_in_order(turn)
    for call in turn.calls:
        first = next((answer.type for answer in call.unprocessed), None)
        if first == "user.tool_confirmation" and call not in in_turn:  # The service drops it.
            routing.unqueue(call.thread.session, call.unprocessed.pop(0))
        _log_answers(call)
        if not call.closed:
            _close(call, tool_results.INTERRUPTED)


def _close(call: Call, result: ToolResult) -> ToolResult:
    if call.client_result is None:
        tool_results.publish(call, result)
    call.result, call.closed = result, True
    return result


def discard(call: Call) -> None:
    """Close a call without a trace, as archiving its thread does."""
    for answer in call.unprocessed:
        routing.unqueue(call.thread.session, answer)
    call.unprocessed, call.closed = [], True


def _log_answers(call: Call) -> dict[str, Json]:
    answers, call.unprocessed = call.unprocessed, []
    return {answer.data["id"]: routing.process(call.thread, answer).data for answer in answers}


def _check_input(thread: Thread, use: ToolUse) -> None:
    """A model may send such input too, so it is no error."""
    tools = (tool for tool in thread.agent["tools"] if tool["type"] == "custom")
    schema = next(tool["input_schema"] for tool in tools if tool["name"] == use.name)
    if found := violation(schema, use.input):
        problem = f"the input for {quoted(use.name)} breaks its schema: {found}"
        thread.session.warn("invalid_input", problem, thread, use.where)
    for doubt in use.doubts:
        problem = f"{quoted(use.name)} may refuse its input: {doubt}; give the schema `examples`"
        thread.session.warn("guessed_input", problem, thread, use.where)
