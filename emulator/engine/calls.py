"""Tool calls: making them, waiting for the client, and their results."""

from dataclasses import dataclass

from emulator.base.input_schemas import violation
from emulator.base.text import quoted
from emulator.base.wire import Json, encode, text_blocks
from emulator.engine import pauses, permissions, routing, spans, status, turns
from emulator.engine.files import ToolError
from emulator.engine.players import Action, ToolResult, ToolUse
from emulator.engine.state import Call, Thread, Turn
from emulator.schema.events import UserAnswer, UserToolConfirmation

_USE_TYPES = {
    "built_in": "agent.tool_use",
    "mcp": "agent.mcp_tool_use",
    "custom": "agent.custom_tool_use",
}
_INTERRUPTED = "Tool execution was interrupted before completion. Please retry."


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
        spans.write(thread, encode([use.name, use.input]))
    turn.owes_second_idle = not session.async_tools and _mixes_built_in_with_custom(turn.calls)
    turns.set_aside(thread, turn)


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
    if answered_turn(thread):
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


def answered_turn(thread: Thread) -> Turn | None:
    """No call of a batch runs until the client has answered all that need it."""
    for turn in thread.agenda.waiting:
        if turn.calls and not turn.open_calls:
            return turn
    return None


def finish(thread: Thread, turn: Turn) -> None:
    if all(task.result for task in turn.awaiting):  # The same reply may have given out tasks.
        turns.take_up(thread, turn)
    for call in turn.calls:
        result = _result(call, turn)
        if call.client_result is None:
            _publish_result(call, result)
        call.closed = True
        thread.context.add(text := result.text)
        thread.session.runtime.count_stored(len(text))
        turn.moves.see(call.use, result)
    turn.calls = []


def abort(call: Call) -> None:
    """Close a call that will never finish. A result that the client has sent still counts."""
    _log_answers(call)
    if not call.closed and call.client_result is None:
        _publish_result(call, ToolResult(text_blocks(_INTERRUPTED), is_error=True))
    call.closed = True


def discard(call: Call) -> None:
    """Close a call without a trace, as archiving its thread does."""
    for answer in call.unprocessed:
        routing.unqueue(call.thread.session, answer)
    call.unprocessed, call.closed = [], True


def _log_answers(call: Call) -> dict[str, Json]:
    answers, call.unprocessed = call.unprocessed, []
    return {answer.data["id"]: routing.process(call.thread, answer).data for answer in answers}


def _result(call: Call, turn: Turn) -> ToolResult:
    use, session = call.use, call.thread.session
    if call.denied:
        return ToolResult(text_blocks(_denial(call)), is_error=True, denied=True)
    if (sent := call.client_result) is not None:
        return ToolResult(sent.get("content", []), sent["is_error"])
    if call.kind == "built_in" and use.name == "web_search":
        for usage in (call.thread.usage, session.usage):
            usage.web_searches += 1
    try:
        for path, content in use.writes.items():
            session.files.put(path, content)
            session.runtime.count_stored(len(content))
        if output := turn.moves.output(use):
            return output
        text = session.files.run(use.name, use.input) if call.kind == "built_in" else "ok"
    except ToolError as error:
        failure = ToolResult(text_blocks(str(error)), is_error=True)
        if not turn.moves.heeds(use, failure):
            problem = f'the call failed, and no "if_error" handles that: {error}'
            session.warn("unhandled_tool_error", problem, call.thread, use.where)
        return failure
    return ToolResult(text_blocks(text))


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


def _denial(call: Call) -> str:
    name = f"mcp__{call.use.server}__{call.use.name}" if call.kind == "mcp" else call.use.name
    if call.is_disabled:
        advice = "Use one of the tool names exactly as listed in your tool definitions."
        return f"{name} is not an available tool. {advice}"
    if call.confirmation is None:
        return f"Permission to use {name} has been denied."
    message = call.confirmation.get("deny_message")
    reason = f" Rejection message: {message}" if message else ""
    return f"Permission to use {name} has been rejected.{reason}"


def _publish_result(call: Call, result: ToolResult) -> None:
    source, family = "agent", "mcp_tool" if call.kind == "mcp" else "tool"
    # With async tools, the service closes a custom call with the event that the client would send.
    if call.kind == "custom" and call.thread.session.async_tools:
        source, family = "user", "custom_tool"
    event = {
        "type": f"{source}.{family}_result",
        f"{family}_use_id": call.id,
        "content": result.content,
        "is_error": result.is_error,
    }
    never_cross_posted = call.permission == "deny"
    routing.publish(call.thread, event, routing.Mirroring.OWN if never_cross_posted else None)
