"""Events to send, and short names for those that come back."""

RUN = ["session.status_running", "session.thread_status_running"]
IDLE = ["session.thread_status_idle", "session.usage", "session.status_idle"]
START, END = "span.model_request_start", "span.model_request_end"
RUNNING, THREAD_IDLE = "session.thread_status_running", "session.thread_status_idle"
CREATED, TERMINATED = "session.thread_created", "session.thread_status_terminated"
SENT, RECEIVED = "agent.thread_message_sent", "agent.thread_message_received"

TOOLSET = {"type": "agent_toolset_20260401"}
ASKING_TOOLSET = {**TOOLSET, "default_config": {"permission_policy": {"type": "always_ask"}}}
CUSTOM_TOOL = {
    "type": "custom",
    "name": "lookup",
    "description": "Looks something up.",
    "input_schema": {"type": "object"},
}


def message(text="Go"):
    return {"type": "user.message", "content": [{"type": "text", "text": text}]}


def interrupt(thread_id=None):
    return {"type": "user.interrupt", **({"session_thread_id": thread_id} if thread_id else {})}


def allow(call_id, **more):
    return {"type": "user.tool_confirmation", "tool_use_id": call_id, "result": "allow", **more}


def deny(call_id, **more):
    return {**allow(call_id), "result": "deny", **more}


def result(call_id, text="42", **more):
    content = [{"type": "text", "text": text}]
    return {
        "type": "user.custom_tool_result",
        "custom_tool_use_id": call_id,
        "content": content,
        **more,
    }


def worker_result(call_id, text="42"):
    return {**message(text), "type": "user.tool_result", "tool_use_id": call_id}


def outcome(**more):
    rubric = {"type": "text", "content": "It is short."}
    return {"type": "user.define_outcome", "description": "A haiku", "rubric": rubric, **more}


def system(text="Be brief"):
    return {**message(text), "type": "system.message"}


def budget(cents):
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}


def types(events):
    return [event["type"] for event in events]


def of_type(events, event_type):
    return [event for event in events if event["type"] == event_type]


def text(event):
    return "".join(block["text"] for block in event["content"])


def texts(events, event_type="agent.message"):
    return [text(event) for event in of_type(events, event_type)]
