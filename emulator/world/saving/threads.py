"""How a thread and its history are written out, and read back.

A turn cannot be written out, since its player is a running program. So a thread keeps only what an
interrupt needs to end its turns: the model request and the calls that are open, and the messages
that it has not read.
"""

from collections.abc import Iterator, Sequence

from emulator.base.clock import format_optional_time, parse_time
from emulator.base.errors import Where
from emulator.base.wire import Json
from emulator.engine import routing, turns
from emulator.engine.log import Event
from emulator.engine.permissions import ToolKind
from emulator.engine.players import FixedMoves, Moves, Player, Seen, ToolUse
from emulator.engine.state import (
    Call,
    Message,
    ModelRequest,
    ReportMessage,
    Session,
    TaskMessage,
    Thread,
    ThreadKind,
    ThreadStatus,
    UserInput,
)
from emulator.engine.tasks import STOPPED, Ending, Task, TaskResult
from emulator.engine.transitions import State
from emulator.engine.usage import Usage
from emulator.engine.views import thread_view
from emulator.world.saving.kinds import Written
from emulator.world.saving.objects import Saved, optional_time

THREAD, EVENTS = "session_thread", "session_thread_events"

_EARLIER = Where("<before the restart>", 0)
_CALL_KINDS: dict[str, ToolKind] = {
    "agent.tool_use": "built_in",
    "agent.mcp_tool_use": "mcp",
    "agent.custom_tool_use": "custom",
}
_ANSWERS = ("user.tool_confirmation", "user.custom_tool_result", "user.tool_result")

# Writing


def growth(thread: Thread, written: Written) -> Iterator[Saved]:
    """The thread if it may have changed, and its new events as one page."""
    history, owner = thread.log.history, thread.session.id
    count, earlier = written.get(thread, (0, None))
    outline = thread.lifecycle.state, thread.lifecycle.archived_at, len(thread.agenda.inbox)
    written[thread] = len(history), outline
    if thread.is_primary or thread.is_active or written[thread] != (count, earlier):
        yield Saved(THREAD, owner, thread.id, thread_view(thread), _extra(thread))
    if new := history[count:]:
        page = {"data": [event.data for event in new]}
        extra = {"positions": [event.position for event in new], "thread_id": thread.id}
        yield Saved(EVENTS, owner, f"{thread.id}/{count}", page, extra)


def written_usage(usage: Usage, now: int) -> Json:
    return usage.view(now) | {"token_cents": usage.token_cents}


def _extra(thread: Thread) -> Json:
    lifecycle = thread.lifecycle
    calls = (call for turn in thread.unfinished_turns for call in turn.calls)
    return {
        "advisor": thread.agent if thread.kind is ThreadKind.ADVISOR else None,
        "alias": thread.alias,
        "context_tokens": {"cached": thread.context.cached, "fresh": thread.context.fresh},
        "is_starting": lifecycle.state is State.STARTING,
        "kind": thread.kind.value,
        "model_request_start_id": thread.request and thread.request.start_id,
        "player": thread.player.progress(),
        "role": thread.role,
        "started_at": format_optional_time(lifecycle.started_at),
        "stop_details": lifecycle.stop_details,
        "stop_reason": lifecycle.stop_reason,
        "tasks": [_written_task(task) for task in thread.agenda.delegations.own],
        "unfinished_calls": [call.id for call in calls if not call.closed],
        "unread": [each for message in thread.agenda.inbox if (each := _unread(message))],
        "usage": written_usage(thread.usage, thread.session.clock.now),
    }


def _written_task(task: Task) -> Json:
    result = task.result or STOPPED
    return {
        "awaited": task.awaited,
        "ending": result.ending.name.lower(),
        "name": task.name,
        "role": task.role,
        "text": result.text,
        "thread_id": task.thread_id,
    }


def _unread(message: Message) -> Json | None:
    """None for a message that has no event, and so means nothing without its turn."""
    match message:
        case UserInput():
            return {"type": "input", "event_id": message.event.data["id"], "text": message.text}
        case TaskMessage():
            return {"type": "task", "text": message.text}
        case ReportMessage(received=Event() as event):
            return {"type": "report", "text": message.text, **written_queued(event)}
    return None


def written_queued(event: Event) -> Json:
    return {"event": event.data, "position": event.position - routing.QUEUED}


# Reading


class _LostPlayer(Player):
    """Stands for whoever played a turn before the restart."""

    def begin(self, seen: Seen) -> Moves:
        return FixedMoves(_EARLIER, ())


def read_queued(written: Json) -> Event:
    return Event(written["event"], routing.QUEUED + written["position"])


def read_usage(usage: Usage, written: Json) -> None:
    usage.active.add(round(written["active_seconds"] * 1e6))
    usage.input_tokens, usage.output_tokens = written["input_tokens"], written["output_tokens"]
    usage.cache_read = written["cache_read_input_tokens"]
    usage.cache_creation = written["cache_creation"]["ephemeral_5m_input_tokens"]
    usage.web_searches = written["server_tool_use"]["web_search_requests"]
    usage.token_cents = written["token_cents"]


def read_all(session: Session, parts: Sequence[Saved]) -> None:
    """Give the session its threads. Its queue must be back already; its players come later."""
    saved = [each for each in parts if each.type == THREAD]
    session.threads = {each.id: _read_thread(session, each) for each in saved}
    for page in parts:
        if page.type == EVENTS:
            history = session.threads[page.extra["thread_id"]].log.history
            history += map(Event, page.object["data"], page.extra["positions"])
    for each in saved:
        thread = session.threads[each.id]
        _read_calls(thread, each.extra["unfinished_calls"])
        thread.agenda.inbox += (_read_unread(session, entry) for entry in each.extra["unread"])
        if thread.is_active:
            session.lifecycle.running.append(thread)
        if "terminated" in (thread.status, session.status):
            thread.log.end()


def _read_thread(session: Session, saved: Saved) -> Thread:
    shown, extra, thread = saved.object, saved.extra, session.primary
    if (kind := ThreadKind(extra["kind"])) is not ThreadKind.PRIMARY:
        agent = extra["advisor"] or shown["agent"]
        thread = Thread(session, kind, agent, thread.player, role=extra["role"])
    thread.id, thread.created_at = saved.id, parse_time(shown["created_at"])
    thread.alias, thread.workflow_run_id = extra["alias"], shown["workflow_run_id"]
    thread.lifecycle = ThreadStatus(
        updated_at=parse_time(shown["updated_at"]),
        state=State.STARTING if extra["is_starting"] else State(shown["status"]),
        stop_reason=extra["stop_reason"],
        stop_details=extra["stop_details"],
        started_at=optional_time(extra["started_at"]),
        archived_at=optional_time(shown["archived_at"]),
    )
    read_usage(thread.usage, extra["usage"])
    thread.context.cached = extra["context_tokens"]["cached"]
    thread.context.fresh = extra["context_tokens"]["fresh"]
    if start_id := extra["model_request_start_id"]:
        thread.request = ModelRequest(start_id, after_report=False, mishap=None)
    thread.agenda.delegations.restore(map(_read_task, extra["tasks"]))
    return thread


def _read_task(written: Json) -> Task:
    result = TaskResult(Ending[written["ending"].upper()], written["text"])
    return Task(written["name"], written["role"], written["thread_id"], result, written["awaited"])


def _read_unread(session: Session, written: Json) -> Message:
    text = written["text"]
    if written["type"] == "input":
        queued = (each for each in session.traffic.queue if each.data["id"] == written["event_id"])
        return UserInput(next(queued), text)
    if written["type"] == "task":
        return TaskMessage(session.primary, text, Task("", ""))
    event = read_queued(written)
    sender = session.threads[event.data["from_session_thread_id"]]
    return ReportMessage(sender, None, TaskResult(Ending.REPORTED, text), event)


def _read_calls(thread: Thread, unfinished: list[str]) -> None:
    """Every call that the history shows, since a client may still answer one late or twice."""
    session, calls = thread.session, dict[str, Call]()
    own = (event for event in thread.log.history if "session_thread_id" not in event.data)
    for event in [*own, *session.traffic.queue]:
        data = event.data
        if kind := _CALL_KINDS.get(event.type):
            use = ToolUse(data.get("name", ""), _EARLIER, server=data.get("mcp_server_name"))
            permission = data.get("evaluated_permission", "allow")
            calls[data["id"]] = Call(data["id"], thread, use, kind, permission, closed=True)
        elif event.type in _ANSWERS:
            call_id = data.get("tool_use_id") or data.get("custom_tool_use_id")
            if call_id in calls:
                _read_answer(calls[call_id], event)
    session.calls |= calls
    if unfinished:
        turns.begin(thread, "", None, player=_LostPlayer())
        turns.set_aside(thread, turn := thread.agenda.turns[0])
        turn.calls = [calls[call_id] for call_id in unfinished]
        for call in turn.calls:
            call.closed = False
        turn.open_calls = {c.id: c for c in turn.calls if c.lacks_answer or c.unprocessed}


def _read_answer(call: Call, answer: Event) -> None:
    if answer.type == "user.tool_confirmation":
        call.confirmation = answer.data
    else:
        call.client_result = answer.data
    if answer.position >= routing.QUEUED:
        call.unprocessed.append(answer)
