"""Which stream shows what. No other module knows about mirroring or direction."""

from enum import Enum

from emulator.base import models
from emulator.base.clock import format_time
from emulator.base.wire import Json, text_blocks
from emulator.engine.log import Event
from emulator.engine.state import Session, Task, Thread, ThreadMessage

# Lists sort by `processed_at`, and put what has none after all that has.
QUEUED = 2**62


class Route(Enum):
    """Where a child's event goes. The primary's events all go to its own log."""

    OWN = "the child's stream only"
    BOTH = "both streams, unchanged"
    CALL = "the child's stream; the primary too, with session_thread_id, if it needs the client"
    ANSWER = "both streams, under different ids; session_thread_id on the primary only"


ROUTES = {
    "session.thread_status_running": Route.BOTH,
    "session.thread_status_idle": Route.BOTH,
    "session.thread_status_terminated": Route.BOTH,
    "session.thread_status_rescheduled": Route.BOTH,
    "agent.tool_use": Route.CALL,
    "agent.mcp_tool_use": Route.CALL,
    "agent.custom_tool_use": Route.CALL,
    "user.tool_confirmation": Route.ANSWER,
    "user.custom_tool_result": Route.ANSWER,
    "user.tool_result": Route.ANSWER,
}


def publish(thread: Thread, data: Json, route: Route | None = None) -> Event:
    """Give the event its time, and an id if it has none, and write it to the logs that show it."""
    session = thread.session
    event = _stamped(session, data)
    if thread.is_primary:
        thread.log.append(event)
    else:
        _route(thread, event, route or ROUTES.get(event.type, Route.OWN))
    session.event_count += 1
    for listener in session.runtime.listeners:
        listener(thread, event)
    return event


def _route(thread: Thread, event: Event, route: Route) -> None:
    session, own, mirrored = thread.session, event, None
    if route is Route.BOTH:
        mirrored = event
    elif route is Route.CALL and session.calls[event.data["id"]].lacks_answer:
        mirrored = Event(event.data | {"session_thread_id": thread.id}, event.position)
        if session.settings.quirks.idle_before_call and not session.async_tools:
            thread.late_cross_posts.append(mirrored.data)
            mirrored = None
    elif route is Route.ANSWER:
        mirrored = Event(event.data | {"session_thread_id": thread.id}, event.position)
        own = Event(event.data | {"id": session.ids.new("sevt")}, event.position)
        own.data.pop("session_thread_id", None)
    thread.log.append(own)
    if mirrored:
        session.primary.log.append(mirrored)
    while route is Route.BOTH and thread.late_cross_posts:
        session.primary.log.append(_stamped(session, _unstamped(thread.late_cross_posts.pop(0))))


def stream_only(session: Session, event_type: str) -> None:
    session.primary.log.stream(_stamped(session, {"type": event_type}))


def _stamped(session: Session, data: Json) -> Event:
    at, session.active_at = session.clock.stamp(), session.clock.real_now
    event_id = data["id"] if "id" in data else session.ids.new("sevt")
    return Event({"processed_at": format_time(at), **data, "id": event_id}, at)


def _unstamped(data: Json) -> Json:
    return {key: value for key, value in data.items() if key != "processed_at"}


def echo(thread: Thread, data: Json) -> Json:
    """An event from the client, as the response to its send shows it."""
    routed = {} if thread.is_primary else {"session_thread_id": thread.id}
    return data | routed | {"id": thread.session.ids.new("sevt")}


def accept(thread: Thread, data: Json) -> Event:
    """Queue an event from the client. Only lists show it, until `process` logs it."""
    session = thread.session
    event = Event(echo(thread, data), QUEUED + session.clock.stamp())
    session.queue.append(event)
    if session.settings.quirks.double_echo:
        session.primary.log.stream(event)
    return event


def process(thread: Thread, event: Event) -> Event:
    thread.session.queue.remove(event)
    return publish(thread, _unstamped(event.data))


def send_message(sender: Thread, receiver: Thread, text: str, task: Task) -> None:
    """One half of a message between threads. The receiver logs the other when it reads it."""
    name = {} if receiver.is_primary else {"to_agent_name": receiver.agent["name"]}
    sent = {"type": "agent.thread_message_sent", "to_session_thread_id": receiver.id, **name}
    publish(sender, sent | {"content": _content(sender, text)})
    receiver.inbox.append(ThreadMessage(sender, text, task))


def receive_message(receiver: Thread, message: ThreadMessage) -> None:
    sender = message.sender
    name = {} if sender.is_primary else {"from_agent_name": sender.agent["name"]}
    received = {
        "type": "agent.thread_message_received",
        "from_session_thread_id": sender.id,
        **name,
    }
    publish(receiver, received | {"content": _content(sender, message.text)})


def _content(sender: Thread, text: str) -> list[Json]:
    if sender.is_advisor and models.model(sender.agent["model"]["id"]).redacts_advice:
        return [{"type": "redacted"}]
    return text_blocks(text)
