"""Whose events are whose: from the contents of files to one ordered history for each thread."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import PurePath

from emulator.base.errors import ScenarioError
from emulator.base.text import canonical, quoted
from emulator.histories.events import (
    CALLS,
    CREATED,
    RECEIVED,
    RUNNING,
    SENT,
    SESSION_IDLE,
    START,
    STATUSES,
    TERMINATED,
    USAGE,
    Event,
)
from emulator.histories.exports import PRIMARY, Export
from emulator.histories.notes import Notes
from emulator.histories.unseen import infer_history, with_requests
from emulator.schema.multiagent import ADVISOR_NAME

_PRIMARY_ONLY = (
    CREATED,
    "session.status_r",  # Not the idle, which also ends a child's history after a billing error.
    "session.status_terminated",
    "session.usage",
    "span.outcome_",
    "user.define_outcome",
    "user.message",
    "workflow_run.",
)


@dataclass(eq=False)
class History:
    id: str
    agent: str
    events: list[Event] = field(default_factory=list)
    """The thread's own events, without those that its stream shows of other threads."""
    in_run: bool = False
    recorded: list[Event] = field(default_factory=list)
    """What was given of its list. For a child, that may be nothing, or only the end."""
    is_whole: bool = True
    repeats: bool = False
    """The thread is a run's second attempt at the task of a thread that `is_repeated`."""
    is_repeated: bool = False
    additions: set[int] = field(default_factory=set)
    """The numbers of its reports on a task that had been answered already."""
    detours: set[int] = field(default_factory=set)
    """How many reports it had sent, each time that it left a waiting call for its next task."""

    @property
    def is_advisor(self) -> bool:
        return self.agent == ADVISOR_NAME


def sort_out(export: Export, notes: Notes) -> tuple[History, list[History]]:
    """The primary's history, and the children's in the order of their creation."""
    logs: dict[str, list[Event]] = {}
    files = [each.events for each in export.lists]
    stated = [each.owner for each in export.lists]
    for events, owner in zip(files, _owners(files, stated), strict=True):
        logs.setdefault(owner, []).extend(events)
    if PRIMARY not in logs:
        problem = "this is a child thread's history; give the session's own as well"
        raise ScenarioError.at(files[0][0].where, problem)
    shown = _as_listed(_in_order(logs.pop(PRIMARY), notes))
    children = _children(shown)
    if stranger := next((owner for owner in logs if owner not in children), None):
        problem = f"the session's history does not mention the thread {quoted(stranger)}"
        raise ScenarioError.at(logs[stranger][0].where, problem)

    for child in children.values():
        given = child.recorded = _as_listed(_in_order(logs.get(child.id, []), notes))
        child.events = with_requests(given)
        has_start = given and (given[0].type == RUNNING or any(e.type == RECEIVED for e in given))
        if not has_start:
            child.is_whole = False
            child.events = [*_as_seen_from_primary(child, shown, notes), *given]
    theirs = {event.id for log in logs.values() for event in log if event.type == "session.error"}
    own = [
        event
        for event in shown
        if event.type in (CREATED, "user.interrupt") or event.session_thread_id not in children
        if not (event.id and event.id in theirs)
    ]
    primary = _primary(with_requests(own), export.agent_name)
    return replace(primary, recorded=shown), list(children.values())


def _owners(files: list[list[Event]], stated: list[str]) -> list[str]:
    """A page from the middle of a history may not say whose it is, but its neighbours do."""
    everything = [event for events in files for event in events]
    children = {e.to_session_thread_id for e in everything if e.to_agent_name}
    children |= {e.session_thread_id for e in everything if e.type == CREATED}
    owners = [owner or _evident_owner(files[n], children) for n, owner in enumerate(stated)]
    links = [_links(events) for events in files]
    known = [index for index, owner in enumerate(owners) if owner]
    for index in known:
        for other, owner in enumerate(owners):
            if not owner and links[index] & links[other]:
                owners[other] = owners[index]
                known.append(other)
    for index, events in enumerate(files):
        owners[index] = owners[index] or _owner_of_tail(events, everything)
    primary_ids = _threads(everything) - children
    for index, events in enumerate(files):
        threads = _threads(events)
        guess = PRIMARY if threads & primary_ids else min(threads, default="")
        owners[index] = owners[index] or guess or (owners[index - 1] if index else PRIMARY)
    return owners


def _owner_of_tail(events: list[Event], everything: list[Event]) -> str:
    """The child that its file is named for, or the one whose failure it ends with."""
    name, last = PurePath(events[0].where.file).stem, events[-1]
    created = (event for event in everything if event.type == CREATED)
    named = {e.session_thread_id for e in created if name in (e.session_thread_id, e.agent_name)}
    if len(named) == 1:
        return named.pop()
    if last.type != SESSION_IDLE or last.processed_at is None or _threads(events):
        return ""
    failures = [
        (event.processed_at, event.peer)
        for event in everything
        if event.type == RECEIVED and event.processed_at and event.processed_at >= last.processed_at
        if event.is_failure_notice
    ]
    return min(failures)[1] if failures else ""


def _evident_owner(events: list[Event], children: set[str]) -> str:
    threads = _threads(events)
    messages = [event for event in events if event.type in (SENT, RECEIVED)]
    # Ids tell the direction. Names don't, since a task may or may not name the coordinator.
    of_child = [event for event in messages if event.peer not in children]
    if len(threads) < 2 and not any(event.type.startswith(_PRIMARY_ONLY) for event in events):
        if of_child:
            return next(iter(threads), "")
        return PRIMARY if messages else ""
    coordinators = threads - children
    mixed = [e for e in of_child if e.peer in coordinators or not e.from_agent_name]
    if mixed:
        problem = "this is a child's event among another thread's; give each thread its own file"
        raise ScenarioError.at(mixed[0].where, problem)
    return PRIMARY


def _threads(events: list[Event]) -> set[str]:
    return {event.session_thread_id for event in events if event.type in STATUSES}


def _links(events: list[Event]) -> set[str]:
    """The ids that tie a request's start to its end, and a call to its result, in one thread."""
    own = [event for event in events if not event.session_thread_id]
    ids = {event.id for event in own if event.type in (START, *CALLS)}
    return (ids | {event.model_request_start_id or event.call_id for event in own}) - {""}


def _in_order(events: list[Event], notes: Notes) -> list[Event]:
    """Files can overlap and come in any order, and a message can appear while still queued."""
    unique: dict[object, Event] = {}
    for event in events:
        key = event.id or id(event)
        if key not in unique or unique[key].processed_at is None or unique[key].is_unread:
            unique[key] = event
    timed = [((e.is_unread, e.processed_at), e) for e in unique.values() if e.processed_at]
    if not timed:
        return list(unique.values())
    for event in unique.values():
        if event.processed_at is None:
            notes.add(event, f"left out {quoted(event.type)}, which was never processed")
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def _as_listed(events: list[Event]) -> list[Event]:
    """A stream has a last word when its session is archived or deleted, and a list does not."""
    failed = any(event.error.retry_status.type == "terminal" for event in events)
    last_words = ["session.deleted", *([] if failed else ["session.status_terminated"])]
    while len(events) > 1 and events[-1].type in last_words:
        events = events[:-1]
    return events


def _children(shown: list[Event]) -> dict[str, History]:
    children: dict[str, History] = {}
    for event in shown:
        if event.type == CREATED:
            thread_id, name = event.session_thread_id, event.agent_name
        elif not (name := event.to_agent_name or event.from_agent_name):
            continue
        else:
            thread_id = event.peer
        child = History(thread_id, canonical(name), in_run=bool(event.workflow_run_id))
        children.setdefault(thread_id, child)
    for ended, created in pairwise(event for event in shown if event.type != USAGE):
        first, second = (children.get(event.session_thread_id) for event in (ended, created))
        if (ended.type, created.type) == (TERMINATED, CREATED) and first and second:
            is_alike = first.in_run and second.in_run and first.agent == second.agent
            first.is_repeated = second.repeats = is_alike and not first.repeats
    return children


def _primary(events: list[Event], agent_name: str) -> History:
    statuses = [event for event in events if event.type in STATUSES]
    if not statuses:  # Transcripts and the oldest histories have no thread events.
        return History("", canonical(agent_name) or "agent", events)
    first = statuses[0]
    for event in statuses:
        if event.session_thread_id != first.session_thread_id:
            problem = f"the thread {quoted(event.session_thread_id)} is never created"
            raise ScenarioError.at(event.where, f"{problem}; give one session, from its start")
    return History(first.session_thread_id, canonical(first.agent_name), events)


def _as_seen_from_primary(child: History, shown: list[Event], notes: Notes) -> list[Event]:
    """Up to where its own history was given, if it was."""
    about = [event for event in shown if child.id in (event.session_thread_id, event.peer)]
    if not child.is_advisor:
        missing = "only the end of the history" if child.recorded else "no history"
        rest = "the rest of its script" if child.recorded else "its script"
        subject = f"{missing} of a thread of {quoted(child.agent)}"
        notes.add(about[0], f"{subject} was given, so {rest} has only what the primary saw")
    if child.recorded and (start := child.recorded[0].processed_at):
        about = [event for event in about if event.processed_at and event.processed_at < start]
    return infer_history(about, reports=not child.in_run and not child.is_advisor)
