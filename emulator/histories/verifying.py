"""Whether the emulator reproduces a recorded session, and if not, where they first differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from emulator.base.errors import ApiError, ScenarioError, Where
from emulator.base.text import counted
from emulator.engine.choices import Quirk
from emulator.histories import differences
from emulator.histories.differences import Difference, Side
from emulator.histories.document import Imported, import_export
from emulator.histories.events import (
    CREATED,
    END,
    INTERRUPT,
    RUNNING,
    USAGE,
    Block,
    Event,
    parse_event,
)
from emulator.histories.exports import Export, read_export
from emulator.histories.replay import Replay, Variant

# These come before their cause: a task, or a message.
_OPENINGS = (CREATED, RUNNING, "session.status_running")


@dataclass(frozen=True)
class Verdict:
    difference: Difference | None
    remarks: list[str]

    def lines(self) -> Iterator[str]:
        if self.difference:
            yield from self.difference.lines()
        yield from self.remarks


def verify(paths: Sequence[Path]) -> Verdict:
    """Raises `ScenarioError` if the files are not the histories of one session."""
    export = read_export(paths)
    _refuse_transcript(export)
    for each in export.lists:
        each.pages = [list(map(_without_text, page)) for page in each.pages]
    if difference := differences.uncreated([each.events for each in export.lists]):
        return Verdict(difference, [])
    imported = import_export(export, guided=True)
    if difference := _disorder(export, imported):
        return Verdict(difference, [])
    attempts = []
    for variant in _variants(export, imported):
        try:
            replay = Replay(export, imported, variant)
        except ApiError as error:
            problem = f"the emulator refuses the session's budget with a {error.status}."
            side = Side(imported.primary.recorded, _recorded_labels(imported))
            return Verdict(Difference("the primary", problem, side, 0), [])
        replay.play()
        if (difference := _first_difference(imported, replay)) is None:
            return Verdict(None, list(_extent(imported, variant)))
        attempts.append((replay, difference))
    replay, difference = max(attempts, key=lambda attempt: attempt[0].position)
    return Verdict(difference, list(_causes(imported, replay)))


def _refuse_transcript(export: Export) -> None:
    """Without statuses and spans, nothing is left that the emulator derives."""
    events = [event for each in export.lists for event in each.events]
    if not any("status_" in event.type or event.type.startswith("span.") for event in events):
        problem = "is a transcript, with no status or span event to compare; export every event"
        raise ScenarioError.at(Where(events[0].where.file, 0), problem)


def _without_text(event: Event) -> Event:
    """What was said is not compared, and in a long session it would outgrow a scenario."""
    if event.notice:
        return event
    has_text = event.text or event.type == "agent.message"
    content = [Block(type="text", text="text")] if has_text else []
    return event.model_copy(update={"content": content, "input": {}, "explanation": ""})


def _variants(export: Export, imported: Imported) -> Iterator[Variant]:
    """The variants that could matter to this session, the plainest first."""
    events = imported.primary.recorded
    waits = any(event.stop_reason.type == "requires_action" for event in events)
    types = [event.type for event in events]
    has_runs = "workflow_run.created" in types
    phases = sum(len(event.phases) for event in events)
    could_show = {
        Quirk.STALE_IDLE: waits,
        Quirk.IDLE_BEFORE_CALL: waits and bool(imported.children),
        Quirk.EARLY_END_TURN: bool(imported.children),
        Quirk.UNARCHIVED_THREADS: has_runs,
        Quirk.PAUSED_RUNS: has_runs and INTERRUPT in types,
        Quirk.SILENTLY_PAUSED_RUNS: has_runs and INTERRUPT in types,
        Quirk.SKIPPED_PHASE: phases > types.count("workflow_run.phase_started"),
    }
    quirks = [quirk for quirk, could in could_show.items() if could]
    stated = export.session.get("async_tools")
    modes = [stated == {"type": "enabled"}] if stated else [False, True]
    for count, async_tools in product(range(len(quirks) + 1), modes):
        yield from (Variant(each, async_tools) for each in combinations(quirks, count))


def _labels(ids: Sequence[str]) -> dict[str, str]:
    """Agents' names are the user's."""
    return {each: f"child {n}" if n else "the primary" for n, each in enumerate(ids)}


def _recorded_labels(imported: Imported) -> dict[str, str]:
    return _labels([history.id for history in imported.histories])


def _disorder(export: Export, imported: Imported) -> Difference | None:
    labels = _recorded_labels(imported)
    owners = {event.id: labels[h.id] for h in imported.histories[::-1] for event in h.recorded}
    found = (
        differences.in_page(owners.get(_own_id(page), "a thread"), Side(page, labels))
        for each in export.lists
        for page in each.pages
    )
    return next(filter(None, found), None)


def _own_id(page: list[Event]) -> str:
    """The id of an event that no other thread's history shows."""
    return next((event.id for event in page if not event.session_thread_id), "")


def _first_difference(imported: Imported, replay: Replay) -> Difference | None:
    labels = _recorded_labels(imported)
    threads = dict(replay.threads())
    public = [thread.id for thread in replay.public_threads]
    found = []
    for history in imported.histories:
        if not history.recorded:
            continue
        where, thread = history.recorded[0].where, threads.get(history)
        events = [parse_event(each.data, where) for each in thread.log.history] if thread else []
        if not history.is_whole:
            events = events[-len(history.recorded) :]
        # The primary thread's own list lacks unread reports, so a history may have none.
        if history.recorded[-1].is_unread:
            unread = (parse_event(data, where) for data in replay.unread())
            events += [event.model_copy(update={"is_unread": True}) for event in unread]
        sides = Side(history.recorded, labels), Side(events, _labels(public))
        difference = differences.between(
            labels[history.id], *sides, omitted=replay.omitted, is_running=imported.is_running
        )
        if difference and not _is_cut_off(difference, imported):
            found.append(difference)
    return min(found, key=_urgency, default=None)


def _is_cut_off(difference: Difference, imported: Imported) -> bool:
    """What decides the event is beyond the end of a running session's list."""
    if not imported.is_running or difference.index is None:
        return False
    at, end = difference.event.processed_at, imported.primary.recorded[-1].processed_at
    is_later = bool(at and end and at > end)  # Lists are read one by one, so a child's may go on.
    rest = difference.recorded.events[difference.index :]
    return is_later or all(e.type in _OPENINGS or (e.type == END and e.is_error) for e in rest)


def _urgency(difference: Difference) -> tuple[bool, float]:
    at = difference.event.processed_at
    return difference.replay_fell_short, at.timestamp() if at else 0


def _extent(imported: Imported, variant: Variant) -> Iterator[str]:
    histories = imported.histories
    events = sum(len(history.recorded) for history in histories)
    yield f"Compared {counted(events, 'event')} of {counted(len(histories), 'thread')}."
    if partial := sum(not history.is_whole for history in histories):
        yield f"Of {counted(partial, 'child thread')}, the history was not given, or only its end."
    if imported.is_running:
        yield "The session was still running, and was compared as far as it goes."
    if USAGE in differences.omitted(imported.primary.recorded) and not imported.is_running:
        yield f"The history has no {USAGE}, so the emulator's were not compared."
    if variant.quirks:
        yield f"It needs the quirks {', '.join(quirk.key for quirk in variant.quirks)}."


def _causes(imported: Imported, replay: Replay) -> Iterator[str]:
    """Neither a refusal nor a note is quoted, since both can hold the user's text."""
    if replay.refused:
        yield f"The emulator refused the client's next action with a {replay.refused.status}."
    if imported.notes:
        notes = counted(len(imported.notes), "warning")
        yield f"`agents-emulator import` gives {notes} for this session, which may explain it."
