"""A run's last exchanges: the client's requests, the events that it was given, and the cuts."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from emulator.base.text import counted, printable, quoted
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.judging.deliveries import Deliveries, Delivery
from emulator.world.diagnosis.journal import JournalEntry
from emulator.world.diagnosis.masking import masked_start
from emulator.world.diagnosis.summary import summary

_AROUND_MISHAP, _AT_THE_END, _WIDTH = 2, 3, 96
_BOOKKEEPING = ("span.", "session.usage", "session.thread_status_running")
_SENT_TYPE = re.compile(rb'"type":\s*"(user\.\w+)"')
_ID = re.compile(r" ?\b[a-z]+_01[0-9A-Za-z]{22}\b")


class _Row(NamedTuple):
    text: str
    is_mishap: bool = False


def last_exchanges(deliveries: Deliveries, last_request: int) -> list[str]:
    """A few lines around the last request or stream that went wrong, and a few from the end."""
    rows = [
        row._replace(text=f"{row.text} ({count} times)") if (count := len([*same])) > 1 else row
        for row, same in groupby(_rows(deliveries, last_request))
    ]
    mishaps = [index for index, row in enumerate(rows) if row.is_mishap]
    centre = mishaps[-1] if mishaps else len(rows) - _AT_THE_END - 1
    first, last = max(0, centre - _AROUND_MISHAP), max(0, centre + _AROUND_MISHAP + 1)
    rest = rows[last:]
    if len(rest) > _AT_THE_END + 1:
        rest = [_Row(f"  ({len(rest) - _AT_THE_END} more)"), *rest[-_AT_THE_END:]]
    return [quoted(printable(row.text), _WIDTH)[1:-1] for row in [*rows[first:last], *rest]]


def _rows(deliveries: Deliveries, last_request: int) -> Iterator[_Row]:
    entries = [each for each in deliveries.world.journal.entries if each.number <= last_request]
    following: dict[int, list[Delivery]] = {}
    for delivery in deliveries.in_order:
        following.setdefault(delivery.after_request, []).append(delivery)
    cuts: list[tuple[Event | None, _Row]] = []
    for entry in entries:
        yield _request(entry)
        for cut in entry.cuts:
            row = _Row(f"x the stream {cut.fate}", is_mishap=True)
            cuts.append((cut.last_event, row))
        yield from _take(cuts, None)
        for thread, events, way, _ in following.get(entry.number, ()):
            if way == "list":
                yield _Row(f"< {counted(len(events), 'new event')}, up to {_event(thread, events)}")
                continue
            for event in events:
                cut_here = _take(cuts, event)
                if cut_here or not event.type.startswith(_BOOKKEEPING):
                    yield _Row(f"< {_event(thread, [event])}")
                yield from cut_here
    yield from (row for _, row in cuts)  # Those after a preview, or after an event that came twice.


def _take(cuts: list[tuple[Event | None, _Row]], after: Event | None) -> list[_Row]:
    taken = [row for event, row in cuts if event is after]
    cuts[:] = [each for each in cuts if each[0] is not after]
    return taken


def _request(entry: JournalEntry) -> _Row:
    sent = dict.fromkeys(each.decode() for each in _SENT_TYPE.findall(entry.body))
    name = " ".join([entry.name or entry.view()["path"], *sent])
    outcome = entry.outcome + (", after it took effect" if entry.error and entry.applied else "")
    return _Row(f"> {name}: {outcome}", is_mishap=entry.fault is not None)


def _event(thread: Thread, events: Sequence[Event]) -> str:
    """The newest of the events, in words."""
    event = max(events, key=lambda each: each.position)
    names = {each.id: each.name for each in thread.session.threads.values()}
    words = _ID.sub("", summary(event.data, names, masked_start))
    source = "" if thread.is_primary else f"[{thread.name}] "
    return f"{source}{event.type} {words}".rstrip()
