"""The report of an exploration: each finding opens its own run, at the moment of its choice."""

from emulator.base.wire import Json
from emulator.exploring import telling
from emulator.exploring.bugs import Bug
from emulator.exploring.results import Result
from emulator.exploring.trials import Attempt
from emulator.server.inspector import reports


def render(title: str, result: Result, replay_option: str) -> str:
    if not result.findings:
        worlds = result.shown.outcome.worlds if result.shown else ()
        return reports.of_run(title, worlds, "" if result.passed else result.text)
    return reports.render(title, [], [_finding(bug, replay_option) for bug in result.findings])


def _finding(bug: Bug, replay_option: str) -> reports.Finding:
    first = next(iter(bug.attempt.trace.fired), None)
    return reports.Finding(
        bug.id,
        telling.title(bug).removeprefix(f"{bug.id} "),
        telling.for_report(bug, replay_option),
        _captured(bug.attempt),
        first.position if first else None,
        first.session_id if first else None,
    )


def _captured(attempt: Attempt) -> list[Json]:
    return [reports.capture(world) for world in attempt.outcome.worlds[: reports.MOST_WORLDS]]
