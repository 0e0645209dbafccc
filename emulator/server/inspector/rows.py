"""The rows of the timeline. A position is text, since it can outgrow a JavaScript number."""

from bisect import bisect_right
from heapq import merge
from itertools import groupby, islice
from operator import attrgetter

from emulator.base.errors import Where
from emulator.base.wire import Json
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread
from emulator.world.diagnosis.journal import Journal, JournalEntry, StreamCut

_ROWS_PER_REPLY = 2000


def events(session: Session, after: int) -> list[Json]:
    """The next events of all threads, in order. A cross-posted one shares its origin's row."""
    logs = [_tail(thread, after) for thread in session.threads.values()]
    moments = groupby(merge(*logs, key=_position), _position)
    found = []
    for position, entries in islice(moments, _ROWS_PER_REPLY):
        *copies, (thread, event) = entries  # The primary's log is the first.
        found.append(
            {
                "cross_posted": copies[0][1].data if copies else None,
                "event": event.data,
                "position": str(position),
                "thread_id": thread.id,
            }
        )
    return found


def requests(journal: Journal, after: int) -> list[Json]:
    """Also the earlier streams that have been cut, since that happens long after their answer."""
    return [request_view(each) for each in journal.entries if each.number > after or each.cuts]


def request_view(entry: JournalEntry) -> Json:
    return entry.view() | {
        "cuts": [_cut_view(cut) for cut in entry.cuts],
        "fault": entry.fault and _label(entry.fault),
        "fault_effect": entry.fault_effect,
        "is_answered": entry.is_answered,
        "number": entry.number,
        "position": str(entry.position),
        "session_id": entry.session_id,
    }


def _cut_view(cut: StreamCut) -> Json:
    return {
        "cause": _label(cut.cause) if cut.cause else "Explored choice",
        "kind": cut.kind,
        "position": str(cut.position),
        "text": f"The stream {cut}",
        "thread_id": cut.thread_id,
    }


def _label(fault: Where) -> str:
    if fault.file.startswith("<control>"):
        return "Injected fault"
    return f"{'Scripted' if fault.line else 'Injected'} fault at {fault}"  # A plan has no lines.


def _tail(thread: Thread, after: int) -> list[tuple[Thread, Event]]:
    start = bisect_right(thread.log.history, after, key=attrgetter("position"))
    return [(thread, event) for event in thread.log.history[start : start + _ROWS_PER_REPLY]]


def _position(entry: tuple[Thread, Event]) -> int:
    return entry[1].position
