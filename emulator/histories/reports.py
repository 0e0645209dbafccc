"""Which of a child's reports answer a task, and which only add to an answer.

No event says which task a report is about. A script waits only for the first report on a task, and
a child with two tasks may turn to the second at any time after it has answered the first. So the
answer to a follow-up is taken to be a report that made the idle coordinator go on, if there is one.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from emulator.histories.events import CALLS, CREATED, IDLE, RECEIVED, RESULTS, SENT, START
from emulator.histories.threads import History

_DEEDS = (*CALLS, SENT, "agent.message", "agent.thinking", "session.error", "workflow_run.created")
_PAUSES = ("requires_action", "budget_reached")

ReportId = tuple[str, int]
"""The id of a child, and how many reports it had sent before."""


class _Report(NamedTuple):
    id: ReportId
    tasks_read: int
    ends_turn: bool


def mark_additions(primary: History, children: list[History]) -> None:
    heeded = set(_heeded(primary))
    for child in children:
        for reports in _stretches(child):
            added = {each.id for each in reports}.difference(_answers(reports, heeded))
            child.additions.update(number for _, number in added)


def _answers(reports: list[_Report], heeded: set[ReportId]) -> Iterator[ReportId]:
    yield reports[0].id
    tasks, at = reports[-1].tasks_read, 0
    for task in range(2, tasks + 1):
        possible = [n for n in range(at + 1, len(reports)) if reports[n].tasks_read >= task]
        if not possible:
            return
        possible = possible[: max(1, len(possible) - (tasks - task))]  # Later tasks need theirs.
        if reports[at].ends_turn:
            possible = possible[:1]
        forced = [n for n in possible if reports[n - 1].ends_turn]
        at = (forced or [n for n in possible if reports[n].id in heeded] or possible)[0]
        yield reports[at].id


def _stretches(child: History) -> Iterator[list[_Report]]:
    """The reports from each time that the child starts on a task until it has none left."""
    reports, tasks, sent = list[_Report](), 0, 0
    is_waiting = False
    for event in child.events:
        tasks += event.type == RECEIVED
        if event.type in (*CALLS, *RESULTS):
            is_waiting = event.type in CALLS
        elif event.type == START and is_waiting and child.is_whole:
            # With async tools, only another task makes a request while a call waits.
            reports[-1:] = [each._replace(ends_turn=True) for each in reports[-1:]]
            child.detours.add(sent)
            is_waiting = False
        elif event.type == SENT:
            reports.append(_Report((child.id, sent), tasks, ends_turn=bool(event.notice)))
            sent += 1
        elif event.type == IDLE and event.stop_reason.type not in _PAUSES:
            yield from [reports] if reports else []
            reports, tasks = [], 0
    yield from [reports] if reports else []


def _heeded(primary: History) -> Iterator[ReportId]:
    """The reports that the coordinator read between an idle and its next deed."""
    counts, is_waiting, read = Counter[str](), False, list[ReportId]()
    for event in primary.events:
        if event.type == IDLE:
            is_waiting, read = event.stop_reason.type == "end_turn", []
        elif event.type == RECEIVED and not event.is_failure_notice:
            read.append((event.peer, counts[event.peer]))
            counts[event.peer] += 1
        elif event.type in _DEEDS or (event.type == CREATED and not event.workflow_run_id):
            yield from read if is_waiting else []
            is_waiting = False
