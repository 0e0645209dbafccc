"""Tool calls: making them, waiting for the client, and their results."""

from collections import deque

from emulator.base.wire import Json, encode, text_blocks, text_of
from emulator.engine import pauses, permissions, routing, spans, status, turns
from emulator.engine.files import ToolError
from emulator.engine.state import Call, Thread, Turn
from emulator.scenario.nodes import Sequence
from emulator.scenario.steps import Step, Tool

_USE_TYPES = {
    "built_in": "agent.tool_use",
    "mcp": "agent.mcp_tool_use",
    "custom": "agent.custom_tool_use",
}
_INTERRUPTED = "Tool execution was interrupted before completion. Please retry."


def make(thread: Thread, turn: Turn, step: Tool) -> None:
    session, lookup = thread.session, turns.lookup(thread, turn)
    # Whatever can fail comes first, so that a scenario error leaves no call half made.
    verdicts = [permissions.evaluate(thread.agent, spec) for spec in step.calls]
    inputs: list[Json] = [spec.input.data(lookup) if spec.input else {} for spec in step.calls]
    for spec, verdict, arguments in zip(step.calls, verdicts, inputs, strict=True):
        call = Call(
            session.ids.new("sevt"), thread, spec, verdict.kind, arguments, verdict.permission
        )
        session.calls[call.id] = call
        turn.calls.append(call)
        event = {
            "type": _USE_TYPES[call.kind],
            "id": call.id,
            "name": spec.name,
            "input": arguments,
            "evaluated_permission": call.permission,
            "evaluation": verdict.evaluation,
            "mcp_server_name": spec.server,
        }
        routing.publish(thread, {key: value for key, value in event.items() if value is not None})
        spans.write(thread, encode([spec.name, arguments]))
    spans.end(thread)
    turns.set_aside(thread)
    if not thread.open_calls:
        pauses.take_time(thread, 1.0)


def process_answers(thread: Thread) -> dict[str, Json]:
    """Log the answers whose time has come, and return them by id. They go in call order."""
    processed: dict[str, Json] = {}
    for turn in thread.waiting:
        for call in turn.calls:
            processed |= _log_answers(call)
            if call.lacks_answer and not thread.session.async_tools:
                break
    if answered_turn(thread):
        status.wake(thread)
    elif thread.status == "idle" and status.reason_to_rest(thread) != thread.stop_reason:
        status.rest(thread)
    return processed


def answered_turn(thread: Thread) -> Turn | None:
    """No call of a batch runs until the client has answered all that need it."""
    for turn in thread.waiting:
        if turn.calls and not any(call.is_open for call in turn.calls):
            return turn
    return None


def finish(thread: Thread, turn: Turn) -> None:
    thread.waiting.remove(turn)
    thread.turns.appendleft(turn)
    branch = None
    for call in turn.calls:
        content, is_error = _outcome(call, turn)
        if call.result is None:
            _publish_result(call, content, is_error)
        call.closed = True
        text = text_of(content)
        thread.context.add(text)
        thread.session.runtime.bytes_stored += len(text)
        if call.spec.keep_as:
            turns.keep(thread, turn, {call.spec.keep_as: text})
        if branch is None:
            branch = _branch(call, turn, text, is_error)
    turn.calls = []
    if branch is not None:
        turn.steps = deque(branch)


def abort(call: Call) -> None:
    """Close a call that will never finish. A result that the client has sent still counts."""
    _log_answers(call)
    if not call.closed and call.result is None:
        _publish_result(call, text_blocks(_INTERRUPTED), is_error=True)
    call.closed = True


def discard(call: Call) -> None:
    """Close a call without a trace, as archiving its thread does."""
    for answer in call.unprocessed:
        call.thread.session.queue.remove(answer)
    call.unprocessed, call.closed = [], True


def _log_answers(call: Call) -> dict[str, Json]:
    answers, call.unprocessed = call.unprocessed, []
    return {answer.data["id"]: routing.process(call.thread, answer).data for answer in answers}


def _outcome(call: Call, turn: Turn) -> tuple[list[Json], bool]:
    spec, thread = call.spec, call.thread
    if call.denied:
        return text_blocks(_denial(call)), True
    if call.result is not None:
        return call.result.get("content", []), call.result["is_error"]
    if call.kind == "built_in" and spec.name == "web_search":
        thread.usage.web_searches += 1
        thread.session.usage.web_searches += 1
    if spec.result is not None:
        lookup = turns.lookup(thread, turn)
        if isinstance(spec.result.node, Sequence):
            return spec.result.data(lookup), spec.is_error
        return text_blocks(spec.result.text(lookup)), spec.is_error
    if spec.is_error:
        return text_blocks("error"), True
    try:
        text = thread.session.files.run(spec.name, call.input) if call.kind == "built_in" else "ok"
    except ToolError as error:
        return text_blocks(str(error)), True
    return text_blocks(text), False


def _denial(call: Call) -> str:
    name = f"mcp__{call.spec.server}__{call.spec.name}" if call.kind == "mcp" else call.spec.name
    if call.confirmation is None:
        return f"Permission to use {name} has been denied."
    message = call.confirmation.get("deny_message")
    reason = f" Rejection message: {message}" if message else ""
    return f"Permission to use {name} has been rejected.{reason}"


def _publish_result(call: Call, content: list[Json], is_error: bool) -> None:
    source, family = "agent", "mcp_tool" if call.kind == "mcp" else "tool"
    # With async tools, the service closes a custom call with the event that the client would send.
    if call.kind == "custom" and call.thread.session.async_tools:
        source, family = "user", "custom_tool"
    result = {"type": f"{source}.{family}_result", f"{family}_use_id": call.id}
    route = routing.Route.OWN if call.permission == "deny" else None  # It was never cross-posted.
    routing.publish(call.thread, result | {"content": content, "is_error": is_error}, route)


def _branch(call: Call, turn: Turn, text: str, is_error: bool) -> list[Step] | None:
    spec = call.spec
    if call.denied and spec.if_denied is not None:
        return spec.if_denied
    if is_error and spec.if_error is not None:
        return spec.if_error
    if match := turns.first_match(spec.if_result, text):
        turns.keep(call.thread, turn, match[1])
        return match[0].script
    return None
