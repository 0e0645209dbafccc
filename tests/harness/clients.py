"""A small, correct client: it answers every call until the session is done."""

from tests.harness.api import plain
from tests.harness.events import allow, message, result


def answer_all(event):
    if event["type"] == "agent.custom_tool_use":
        return result(event["id"])
    return allow(event["id"]) if event.get("evaluated_permission") == "ask" else None


def converse(client, session_id, first=None, answer=answer_all):
    """The primary's events, from a message or another first event to the end of the turn."""
    events, seen = client.beta.sessions.events, []
    with events.stream(session_id) as stream:
        events.send(session_id, events=[first or message()])
        for event in map(plain, stream):
            seen.append(event)
            if reply := answer(event):
                events.send(session_id, events=[reply])
            is_idle = event["type"] == "session.status_idle"
            if is_idle and event["stop_reason"]["type"] != "requires_action":
                return seen
    raise AssertionError(f"the stream ended early: {seen}")
