"""What a user has saved of one session: files of events, and perhaps the session's object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import Path

from emulator.base import models
from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json
from emulator.histories.events import (
    INTERRUPT,
    RECEIVED,
    REQUIRED,
    SESSION_IDLE,
    START,
    USAGE,
    Event,
    cleaned,
    parse_event,
)
from emulator.histories.reading import Listing, Page, read_listings
from emulator.schema.agents import MAX_NAME_LENGTH

SUFFIXES = (".json", ".jsonl", ".ndjson", ".sse")

_NOT_HISTORY = ("event_start", "event_delta", "ping")

PRIMARY = "primary"


@dataclass
class EventList:
    """The events of one file, or of one thread of an export."""

    pages: list[list[Event]]
    """Each with its oldest event first."""
    owner: str = ""
    """`PRIMARY` or a child's id, if an export says whose the events are."""

    @property
    def events(self) -> list[Event]:
        return [event for page in self.pages for event in page]


@dataclass
class Export:
    lists: list[EventList] = field(default_factory=list)
    session: Json = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    """By the agent's name."""

    @classmethod
    def of(cls, listings: Iterable[Listing], start: Where) -> "Export":
        export = cls()
        for listing in listings:
            if pages := [events for page in listing.pages if (events := export._read(page))]:
                export.lists.append(EventList(_oldest_first(pages), _owner(listing.thread)))
        if not any(event.type in REQUIRED for each in export.lists for event in each.events):
            raise ScenarioError.at(start, "holds no events of a session")
        return export

    @classmethod
    def in_memory(cls, histories: Sequence[Sequence[Json]], session: Json | None) -> "Export":
        """From a list of events for each thread, and the session's object."""
        listings = (
            Listing([[(data, Where(f"thread {number}", n)) for n, data in enumerate(values, 1)]])
            for number, values in enumerate([*histories, [session] if session else []], start=1)
        )
        return cls.of(listings, Where("thread 1"))

    @property
    def agent_name(self) -> str:
        """The name of the session's agent, if the session's object was given."""
        agent = self.session.get("agent")
        name = agent.get("name") if isinstance(agent, dict) else None
        return name[:MAX_NAME_LENGTH] if isinstance(name, str) else ""

    def _read(self, page: Page) -> list[Event]:
        events = []
        for data, where in page:
            if isinstance(data, dict) and data.get("type") in ("session", "session_thread"):
                self._describe(cleaned(data, where), where)
            elif (event := parse_event(data, where)).type not in _NOT_HISTORY:
                events.append(event)
        return events

    def _describe(self, described: Json, where: Where) -> None:
        self.models.update(_models(described.get("agent")))
        if described["type"] == "session":
            ours, theirs = self.session.get("id"), described.get("id")
            if ours and theirs and ours != theirs:
                problem = f"{quoted(str(theirs))} is a second session; give one session"
                raise ScenarioError.at(where, problem)
            self.session |= described


def read_export(paths: Sequence[Path]) -> Export:
    """A folder stands for the files in it and below it."""
    if not (files := _expanded(paths)):
        raise ScenarioError.at(Where(str(paths[0]), 0), f"holds no {', '.join(SUFFIXES)} file")
    listings = (listing for file in files for listing in read_listings(file))
    return Export.of(listings, Where(str(files[0])))


def by_session(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Files are one session. So is each folder, unless all its histories are in other folders.

    Files that each name their session, as exports do, are sorted by that.
    """
    if not all(path.is_dir() for path in paths):
        yield from _by_stated_session(list(paths))
        return
    for folder in paths:
        files = _files_in(folder)
        if not files or any(file.parent == folder for file in files):
            yield from _by_stated_session([folder])
        else:
            below = {folder / file.relative_to(folder).parts[0] for file in files}
            yield from by_session(sorted(below))


def _by_stated_session(paths: list[Path]) -> list[list[Path]]:
    files, sessions = _expanded(paths), dict[str, list[Path]]()
    for file in files if len(files) > 1 else ():
        try:
            session_id = read_export([file]).session.get("id")
        except ScenarioError:  # Reading the files together reports it, if it is a fault.
            return [paths]
        if not session_id:
            return [paths]
        sessions.setdefault(str(session_id), []).append(file)
    return list(sessions.values()) or [paths]


def _expanded(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]


def _files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    visible = (p for p in found if not any(n.startswith(".") for n in p.relative_to(folder).parts))
    return sorted(path for path in visible if path.is_file())


def _owner(thread: Json) -> str:
    if not thread:
        return ""
    return str(thread.get("id") or "") if thread["parent_thread_id"] else PRIMARY


def _oldest_first(pages: list[list[Event]]) -> list[list[Event]]:
    if _is_newest_first([event for page in pages for event in page]):
        pages = [page[::-1] for page in reversed(pages)]
    pages = [page[::-1] if _is_newest_first(page) else page for page in pages]
    for events in [*pages, [event for page in pages for event in page]]:
        _mark_unread(events)
    _mark_unread_at_budget([event for page in pages for event in page])
    return pages


def _is_newest_first(events: list[Event]) -> bool:
    """Reports and usage events do not count, since either may be listed late."""
    times = [e.processed_at for e in events if e.processed_at and e.type not in (RECEIVED, USAGE)]
    steps = list(pairwise(times))
    return sum(a > b for a, b in steps) > sum(a < b for a, b in steps)


def _mark_unread(events: list[Event]) -> None:
    """A list ends with the reports that were not read, though they are stamped earlier."""
    timed = [(event.processed_at, event) for event in events if event.processed_at]
    reports = []
    while timed and timed[-1][1].type == RECEIVED:
        reports.append(timed.pop())
    for at, report in reports if timed else ():
        report.is_unread |= at < timed[-1][0]


def _mark_unread_at_budget(events: list[Event]) -> None:
    """Wherever its page was put, a report that only the pause at the budget follows is unread."""
    timed = sorted((e.processed_at, n) for n, e in enumerate(events) if e.processed_at)
    latest_first = [events[n] for _, n in reversed(timed)]
    ending = list(takewhile(lambda event: event.type not in (START, INTERRUPT), latest_first))
    idle = next((event for event in ending if event.type == SESSION_IDLE), None)
    for event in ending if idle and idle.stop_reason.type == "budget_reached" else ():
        event.is_unread |= event.type == RECEIVED


def _models(value: object) -> Iterator[tuple[str, str]]:
    """The models of an agent and of its roster, whatever type that has."""
    if isinstance(value, dict):
        name, model = value.get("name"), value.get("model")
        model = model.get("id") if isinstance(model, dict) else model
        if isinstance(name, str) and isinstance(model, str) and models.is_known(model):
            yield canonical(name), model
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _models(item)
