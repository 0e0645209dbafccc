"""What the inspector shows. It reads the logs themselves, so no thread counts as watched."""

from bisect import bisect_right
from heapq import merge
from itertools import groupby, islice
from operator import attrgetter

from emulator.base.clock import format_time
from emulator.base.wire import Json
from emulator.engine.features.patience import Patience
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread
from emulator.world.diagnosis.timeline import summary
from emulator.world.report import thread_state
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_NEWEST_SHOWN = 200
_ROWS_PER_REPLY = 2000


def world_state(world: World) -> Json:
    holds = sorted(world.library.holds | world.runtime.held.keys())
    agents = [agent for agent in world.account.agents if agent.archived_at is None][-_NEWEST_SHOWN:]
    environments = [each for each in world.account.environments if each.archived_at is None]
    return {
        "agents": [{"id": agent.id, "name": agent.versions[-1]["name"]} for agent in agents],
        "environment_id": environments[-1].id if environments else None,
        "errors": world.findings.errors[-_NEWEST_SHOWN:],
        "holds": [{"name": name, "released": world.runtime.holds.is_open(name)} for name in holds],
        "scenarios": list(world.library.scenarios),
        "sessions": [_heading(world, each) for each in world.sessions.played()[-_NEWEST_SHOWN:]],
        "warnings": world.findings.warnings[-_NEWEST_SHOWN:],
    }


def session_state(world: World, record: SessionRecord) -> Json:
    session = record.session
    labels = _labels(session)
    return {
        **_heading(world, record),
        "queued": [event.data for event in session.traffic.queue],
        "threads": [_thread(each, labels[each.id]) for each in session.threads.values()],
    }


def rows(session: Session, after: int) -> list[Json]:
    """The next events of all threads, in order. A cross-posted one shares its origin's row."""
    names = _labels(session)
    logs = [_tail(thread, after) for thread in session.threads.values()]
    moments = groupby(merge(*logs, key=_position), _position)
    found = []
    for position, entries in islice(moments, _ROWS_PER_REPLY):
        *copies, (thread, event) = entries  # The primary's log is the first.
        found.append(
            {
                "cross_posted": copies[0][1].data if copies else None,
                "event": event.data,
                "position": str(position),  # It can outgrow a JavaScript number.
                "summary": summary(event.data, names),
                "thread_id": thread.id,
            }
        )
    return found


def _tail(thread: Thread, after: int) -> list[tuple[Thread, Event]]:
    start = bisect_right(thread.log.history, after, key=attrgetter("position"))
    return [(thread, event) for event in thread.log.history[start : start + _ROWS_PER_REPLY]]


def _position(entry: tuple[Thread, Event]) -> int:
    return entry[1].position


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


def _heading(world: World, record: SessionRecord) -> Json:
    session, exists = record.session, world.sessions.find(record.id) is record
    return {
        "agent_name": session.agent["name"],
        "created_at": format_time(session.primary.created_at),
        "id": session.id,
        "scenario": record.scenario.name,
        "status": session.status if exists else "deleted",
        "title": record.title if exists else None,
    }


def _thread(thread: Thread, label: str) -> Json:
    return {
        **thread_state(thread),
        "calls": [
            {
                "id": call.id,
                "input": call.use.input,
                "name": call.use.name,
                "needs": call.needed_answer,
            }
            for call in thread.open_calls
            # Only a self-hosted runner may send a `user.tool_result`.
            if call.lacks_answer and call.needed_answer != "user.tool_result"
        ],
        "hold": thread.pause.hold if thread.pause else None,
        "label": label,
        "late_stream": thread.session.feature(Patience).late_stream(thread),
    }
