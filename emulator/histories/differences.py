"""Where a replay first departs from a recorded history, in words that hold no user's text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, zip_longest
from typing import NamedTuple

from emulator.histories.events import CALLS, CREATED, SESSION_IDLE, STATUSES, USAGE, Event

# The service has gained these since some of the histories that people have were recorded.
ADDED_SINCE = ("evaluation", "speed", "stop_details", "workflow_run_id")
# A history may lack one of these kinds altogether: the oldest have neither, and the Console's
# export has no usage.
_OPTIONAL = ((USAGE,), STATUSES)

_USERS_OWN = ("agent", "content", "input", "metadata", "phases", "rubric")
_NEIGHBOURS = 3
_API_WORD = re.compile(r"[a-z0-9_.]{1,64}")


class Side(NamedTuple):
    """One thread's events, and what to call the threads that they name."""

    events: list[Event]
    labels: Mapping[str, str]

    def shape(self, index: int | None) -> str:
        if index is None:
            return "nothing more"
        event = self.events[index]
        thread = event.session_thread_id or event.peer
        details = [
            thread and self.labels.get(thread, "the grader"),
            *map(_word, _values(event)),
            "is_error" if event.is_error else "",
            "unread" if event.is_unread else "",
        ]
        stated = ", ".join(filter(None, details))
        return f"{_word(event.type)} ({stated})" if stated else _word(event.type)

    def around(self, index: int | None) -> Iterator[str]:
        at = len(self.events) if index is None else index
        for each in range(max(0, at - _NEIGHBOURS), min(len(self.events), at + _NEIGHBOURS + 1)):
            yield f"  {'>' if each == at else ' '} {self.shape(each)}"
        if index is None:
            yield "  > (the end)"


@dataclass(frozen=True)
class Difference:
    thread: str
    problem: str
    recorded: Side
    index: int | None
    replayed: Side | None = None
    replayed_index: int | None = None

    @property
    def event(self) -> Event:
        return self.recorded.events[-1 if self.index is None else self.index]

    @property
    def replay_fell_short(self) -> bool:
        """Falling short is often only what follows from a difference in another thread."""
        return self.replayed is not None and self.replayed_index is None

    def lines(self) -> Iterator[str]:
        place = f"{'after' if self.index is None else 'at'} line {self.event.where.line}"
        yield f"In the history of {self.thread}, {place}: {self.problem}"
        yield from ("Recorded:", *self.recorded.around(self.index))
        if self.replayed:
            yield from ("The emulator:", *self.replayed.around(self.replayed_index))


def omitted(events: list[Event]) -> set[str]:
    """The optional types of event that the session's history does without."""
    types = {event.type for event in events}
    return {each for kind in _OPTIONAL if types.isdisjoint(kind) for each in kind}


def in_page(thread: str, recorded: Side) -> Difference | None:
    """What importing would put right in silence: an event that is doubled or out of place.

    Pages may have been joined in any order, so a list may go back in time. Each stretch between
    two such steps must then be an unbroken part of the history.
    """
    placed = list(_placed(recorded.events))
    in_time = sorted(placed, key=lambda each: each[0])
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(key for _, key, _ in in_time))}
    steps = [(ranks[b[1]] - ranks[a[1]], b[2]) for a, b in pairwise(placed)]
    is_broken = any(step > 1 for step, _ in steps)
    for step, index in steps:
        if step == 0:
            return Difference(thread, "this event is doubled.", recorded, index)
        if step < 0 and is_broken:
            problem = "this event is out of place: it was processed before the one above it."
            return Difference(thread, problem, recorded, index)
    return None


def _placed(events: list[Event]) -> Iterator[tuple[datetime, object, int]]:
    """The time, identity and index of each event that has a fixed place in a list.

    A queued event may come again, an unread report is listed last, and a stream may bring a usage
    event late.
    """
    for index, event in enumerate(events):
        if event.processed_at and not event.is_unread and event.type != USAGE:
            yield event.processed_at, event.id or index, index


def uncreated(files: list[list[Event]]) -> Difference | None:
    """A child that the session's history shows, without its `session.thread_created`."""
    created = {e.session_thread_id for events in files for e in events if e.type == CREATED}
    for events in files:
        statuses = (event for event in events if event.type in STATUSES)
        strangers = [event for event in statuses if event.session_thread_id not in created]
        for event in strangers:
            if event.session_thread_id != (primary := strangers[0].session_thread_id):
                labels = dict.fromkeys([*created, event.session_thread_id], "a child")
                side = Side(events, labels | {primary: "the primary"})
                problem = f"no {CREATED} comes before this event."
                return Difference("the primary", problem, side, events.index(event))
    return None


def between(
    thread: str, recorded: Side, replayed: Side, *, omitted: set[str], is_running: bool
) -> Difference | None:
    """Usage has a fixed place only before a session's idle. Elsewhere it is only counted.

    A session that still runs can be cut off anywhere, so its replay may go further.
    """
    lanes = list(zip(_lanes(recorded, omitted), _lanes(replayed, omitted), strict=True))
    for ours, theirs in lanes[:1] if is_running else lanes:
        for index, other in zip_longest(ours, theirs[: len(ours)] if is_running else theirs):
            if problem := _problem(recorded, index, replayed, other):
                return Difference(thread, problem, recorded, index, replayed, other)
    return None


def _lanes(side: Side, omitted: set[str]) -> tuple[list[int], list[int]]:
    """The places of the events whose order counts, and of those that may fall anywhere."""
    ordered, loose, types = list[int](), list[int](), [event.type for event in side.events]
    for index, kind in enumerate(types):
        if kind not in omitted:
            is_loose = kind == USAGE and types[index + 1 : index + 2] != [SESSION_IDLE]
            (loose if is_loose else ordered).append(index)
    return ordered, loose


def _problem(recorded: Side, index: int | None, replayed: Side, other: int | None) -> str | None:
    ours, theirs = recorded.shape(index), replayed.shape(other)
    if index is None or other is None or ours != theirs:
        return f"it has {ours}, where the emulator has {theirs}."
    event = recorded.events[index]
    keys, replayed_keys = set(_keys(event.data)), set(_keys(replayed.events[other].data))
    if extra := keys - replayed_keys:
        return f"the emulator's {ours} lacks {_listed(extra)}."
    newer = {*ADDED_SINCE, "evaluated_permission" if event.type == "agent.custom_tool_use" else ""}
    if missing := {key for key in replayed_keys - keys if newer.isdisjoint(key.split("."))}:
        return f"its {ours} lacks {_listed(missing)}, which the emulator sends."
    return None


def _values(event: Event) -> Iterator[str]:
    """The values that decide what a client does next."""
    yield from (event.stop_reason.type, event.error.type, event.error.retry_status.type)
    yield event.result if isinstance(event.result, str) else event.result.type
    if event.type in CALLS:
        yield event.evaluated_permission


def _keys(value: object, prefix: str = "") -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        if key not in _USERS_OWN:
            yield from _keys(item, f"{prefix}{key}.")


def _listed(keys: set[str]) -> str:
    return ", ".join(sorted(map(_word, keys)))


def _word(value: str) -> str:
    """Whatever does not look like one of the API's words may be the user's."""
    return value if not value or _API_WORD.fullmatch(value) else "(withheld)"
