"""The result of a call: the client's, the player's, or else the service's own."""

from emulator.base.wire import text_blocks
from emulator.engine import routing, web_tools
from emulator.engine.files import ToolError
from emulator.engine.players import ToolResult
from emulator.engine.state import Call, Turn

INTERRUPTED = ToolResult(
    text_blocks("Tool execution was interrupted before completion. Please retry."), is_error=True
)


def of(call: Call, turn: Turn) -> ToolResult:
    use, session = call.use, call.thread.session
    if call.denied:
        return ToolResult(text_blocks(_denial(call)), is_error=True, denied=True)
    if (sent := call.client_result) is not None:
        return ToolResult(sent.get("content", []), sent["is_error"])
    output = turn.moves.output(use)  # It can fail, so it comes before any effect.
    if call.kind == "built_in" and use.name == "web_search":
        for usage in (call.thread.usage, session.usage):
            usage.web_searches += 1
    try:
        if call.kind == "built_in" and use.name == "web_fetch" and not output:
            web_tools.check_fetch(call.thread, use)
        for path, content in use.writes.items():
            session.files.put(path, content)
            session.runtime.count_stored(len(content))
        if output:
            return output
        text = session.files.run(use.name, use.input) if call.kind == "built_in" else "ok"
    except ToolError as error:
        failure = ToolResult(text_blocks(str(error)), is_error=True)
        if not turn.moves.heeds(use, failure):
            problem = f'the call failed, and no "if_error" handles that: {error}'
            session.warn("unhandled_tool_error", problem, call.thread, use.where)
        return failure
    return ToolResult(text_blocks(text))


def unavailable(call: Call) -> ToolResult:
    advice = "Use one of the tool names exactly as listed in your tool definitions."
    return ToolResult(text_blocks(f"{_name(call)} is not an available tool. {advice}"), True)


def _name(call: Call) -> str:
    return f"mcp__{call.use.server}__{call.use.name}" if call.kind == "mcp" else call.use.name


def _denial(call: Call) -> str:
    name = _name(call)
    if call.is_disabled:
        return unavailable(call).text
    if call.confirmation is None:
        return f"Permission to use {name} has been denied."
    message = call.confirmation.get("deny_message")
    reason = f" Rejection message: {message}" if message else ""
    return f"Permission to use {name} has been rejected.{reason}"


def publish(call: Call, result: ToolResult) -> None:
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
