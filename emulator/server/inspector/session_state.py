"""A session as the page shows it, with what the API would let the user do to it."""

from emulator.base.clock import format_time
from emulator.base.errors import ApiError
from emulator.base.wire import Json, text_blocks
from emulator.engine import admission, permissions, views
from emulator.engine.players import ToolUse
from emulator.engine.state import Call, Session, Thread, ThreadKind
from emulator.engine.turns import unread_reports
from emulator.judging.report import thread_state
from emulator.schema.events import UserMessage
from emulator.schema.parsing import parse
from emulator.world.outside.menu import menu
from emulator.world.outside.turns import OutsideTurn
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_ANY_MESSAGE = parse(UserMessage, {"type": "user.message", "content": text_blocks("Hello")})


def session_heading(world: World, record: SessionRecord) -> Json:
    session, exists = record.session, world.sessions.find(record.id) is record
    return {
        "agent_name": session.agent["name"],
        "created_at": format_time(session.primary.created_at),
        "id": session.id,
        "scenario": record.scenario.name,
        "status": session.status if exists else "deleted",
        "title": record.title if exists else None,
        "waits": any(map(_open_calls, session.threads.values())) or bool(_turns(world, session)),
    }


def session_state(world: World, record: SessionRecord) -> Json:
    session = record.session
    labels = _labels(session)
    cursors = [cursor for thread in session.threads.values() for cursor in thread.log.cursors]
    return {
        **session_heading(world, record),
        "is_over": _is_over(session),
        "queued": [event.data for event in views.queued_events(session, with_reports=True)],
        "refuses_messages": _refusal_of_a_message(session),
        "stalled_streams": sum(cursor.stalled for cursor in cursors),
        "streams": len(cursors),
        "threads": [_thread(each, labels[each.id]) for each in session.threads.values()],
        "turns": [_turn(turn) for turn in _turns(world, session)],
    }


def _is_over(session: Session) -> bool:
    return session.status == "terminated"


def _turns(world: World, session: Session) -> list[OutsideTurn]:
    """Those that wait for a person."""
    own = (turn for turn in world.outside.turns.open() if turn.thread.session is session)
    return [turn for turn in own if turn.state == "ready" and not turn.has_program]


def _turn(turn: OutsideTurn) -> Json:
    """With its menu. For a tool under the policy `auto`, the player also gives the verdict."""

    def is_auto(tool: Json) -> bool:
        use = ToolUse(tool["name"], turn.where, server=tool["server"])
        evaluation = permissions.evaluate(turn.thread.agent, use).evaluation
        return evaluation is not None and evaluation["type"] == "auto"

    offered = menu(turn)
    tools = [tool | {"is_auto": is_auto(tool)} for tool in offered["tools"]]
    unread = [report.task.name for report in unread_reports(turn.thread) if report.task]
    return turn.view() | offered | {"tools": tools, "unread": unread}


def _refusal_of_a_message(session: Session) -> str | None:
    try:
        admission.check(session, [_ANY_MESSAGE])
    except ApiError as refusal:
        return str(refusal)
    return None


def _labels(session: Session) -> dict[str, str]:
    """Threads that share a name are numbered."""
    namesakes: dict[str, list[str]] = {}
    for thread in session.threads.values():
        namesakes.setdefault(thread.name, []).append(thread.id)
    return {
        thread_id: f"{name} {number}" if len(ids) > 1 else name
        for name, ids in namesakes.items()
        for number, thread_id in enumerate(ids, 1)
    }


def _thread(thread: Thread, label: str) -> Json:
    session, calls = thread.session, _open_calls(thread)
    # The API does not know a grader's thread, and a workflow's threads answer only to their run.
    is_addressable = thread.kind.is_public and thread.kind is not ThreadKind.WORKFLOW
    is_steerable = is_addressable and not _is_over(session)
    # Once all is at rest at the budget, an interrupt is accepted and does nothing.
    is_paused = bool(session.pause_reason) and not (session.running or session.open_calls)
    is_busy = thread.is_active or bool(calls or (thread.is_primary and thread.unfinished_turns))
    state = {
        **thread_state(thread),
        "calls": [_call(call) for call in calls],
        "can_be_archived": is_steerable and not thread.is_primary and thread.status == "idle",
        "can_be_interrupted": is_steerable and is_busy and not is_paused,
        "can_be_played": thread.kind not in (ThreadKind.ADVISOR, ThreadKind.GRADER),
        "hold": thread.pause.hold if thread.pause else None,
        "is_public": thread.kind.is_public,
        "label": label,
        "preview": _preview(thread),
    }
    return state | ({"line": None, "waits_for": []} if _is_over(session) else {})


def _open_calls(thread: Thread) -> list[Call]:
    """Archiving a session leaves its calls as they are, but nothing can answer them."""
    return [] if _is_over(thread.session) else [c for c in thread.open_calls if c.lacks_answer]


def _call(call: Call) -> Json:
    use = call.use
    return {
        "id": call.id,
        "input": use.input,
        "mcp_server_name": use.server,
        "name": use.name,
        "needs": call.needed_answer,
    }


def _preview(thread: Thread) -> str | None:
    """As much of the message that it is writing as a stream with deltas has had."""
    draft = thread.request.draft if thread.request else None
    return draft.previewed if draft else None
