"""Which stream shows what. No other module knows about mirroring or direction."""

from enum import Enum

from emulator.base import models
from emulator.base.clock import format_time
from emulator.base.wire import Json, text_blocks
from emulator.engine.choices import Quirk
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread, ThreadKind

# Lists sort by `processed_at`, and put what has none after all that has.
QUEUED = 2**62


class Mirroring(Enum):
    """Where a child's event goes. The primary's events all go to its own log."""

    OWN = "the child's stream only"
    BOTH = "both streams, unchanged"
    CALL = "the child's stream; the primary too, with session_thread_id, if it needs the client"
    ANSWER = "both streams, under different ids; session_thread_id on the primary only"


MIRRORING = {
    "session.thread_status_running": Mirroring.BOTH,
    "session.thread_status_idle": Mirroring.BOTH,
    "session.thread_status_terminated": Mirroring.BOTH,
    "session.thread_status_rescheduled": Mirroring.BOTH,
    "agent.tool_use": Mirroring.CALL,
    "agent.mcp_tool_use": Mirroring.CALL,
    "agent.custom_tool_use": Mirroring.CALL,
    "user.tool_confirmation": Mirroring.ANSWER,
    "user.custom_tool_result": Mirroring.ANSWER,
    "user.tool_result": Mirroring.ANSWER,
}


def publish(thread: Thread, data: Json, mirroring: Mirroring | None = None) -> Event:
    """Give the event its time, and an id if it has none, and write it to the logs that show it."""
    session = thread.session
    event = _stamped(session, data)
    if thread.is_primary:
        thread.log.append(event)
    else:
        _route(thread, event, mirroring or MIRRORING.get(event.type, Mirroring.OWN))
    session.traffic.event_count += 1
    for listener in session.runtime.listeners:
        listener(thread, event)
    return event


def _route(thread: Thread, event: Event, mirroring: Mirroring) -> None:
    session, own, mirrored = thread.session, event, None
    late = session.traffic.late_cross_posts
    if mirroring is Mirroring.BOTH:
        mirrored = event
    elif mirroring is Mirroring.CALL and session.calls[event.data["id"]].lacks_answer:
        mirrored = Event(event.data | {"session_thread_id": thread.id}, event.position)
        if not session.async_tools and session.choices.quirk(Quirk.IDLE_BEFORE_CALL):
            late.setdefault(thread, []).append(mirrored.data)
            mirrored = None
    elif mirroring is Mirroring.ANSWER:
        mirrored = Event(event.data | {"session_thread_id": thread.id}, event.position)
        own = Event(event.data | {"id": session.ids.new("sevt")}, event.position)
        own.data.pop("session_thread_id", None)
    thread.log.append(own)
    if mirrored:
        session.primary.log.append(mirrored)
    for data in late.pop(thread, ()) if mirroring is Mirroring.BOTH else ():
        session.primary.log.append(_stamped(session, _unstamped(data)))


def note_activity(session: Session) -> None:
    session.traffic.active_at = session.clock.real_now
    session.note_change()


def stream_only(session: Session, event_type: str) -> None:
    session.primary.log.stream(_stamped(session, {"type": event_type}))


def _stamped(session: Session, data: Json) -> Event:
    note_activity(session)
    at = session.clock.stamp()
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
    session.traffic.queue.append(event)
    if event.type == "user.message":
        show_queued(thread, event)
    return event


def show_queued(thread: Thread, event: Event) -> None:
    """Only a message and an interrupt can be streamed before they are processed."""
    if thread.session.choices.quirk(Quirk.DOUBLE_ECHO):
        thread.log.stream(event)


def process(thread: Thread, event: Event) -> Event:
    unqueue(thread.session, event)
    return publish_anew(thread, event)


def publish_anew(thread: Thread, queued: Event) -> Event:
    """It keeps its id, and takes the time at which it is read."""
    return publish(thread, _unstamped(queued.data))


def unqueue(session: Session, event: Event) -> None:
    session.traffic.queue.remove(event)


def log_sent(sender: Thread, receiver: Thread, text: str) -> None:
    """One half of a message between threads. The receiver logs the other when it reads it."""
    name = {} if receiver.is_primary else {"to_agent_name": receiver.agent["name"]}
    sent = {"type": "agent.thread_message_sent", "to_session_thread_id": receiver.id, **name}
    publish(sender, sent | {"content": _content(sender, text)})


def received(sender: Thread, text: str) -> Json:
    return {
        "type": "agent.thread_message_received",
        "from_session_thread_id": sender.id,
        "from_agent_name": sender.agent["name"],
        "content": _content(sender, text),
    }


def unread(sender: Thread, text: str) -> Event:
    """A report as a list shows it before it is read: last, though it has a time."""
    event = _stamped(sender.session, received(sender, text))
    return Event(event.data, QUEUED + event.position)


def _content(sender: Thread, text: str) -> list[Json]:
    is_advice = sender.kind is ThreadKind.ADVISOR
    if is_advice and models.model(sender.agent["model"]["id"]).redacts_advice:
        return [{"type": "redacted"}]
    return text_blocks(text)
