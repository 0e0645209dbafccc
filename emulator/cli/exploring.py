"""A search in which a whole command is the test: `audit`, and `run --explore`."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from emulator.cli.explored_command import ExploredCommand
from emulator.cli.progress import Progress
from emulator.cli.report_file import save_report
from emulator.cli.runner import Runner
from emulator.exploring.options import Options
from emulator.exploring.outcomes import Outcome
from emulator.exploring.results import Result
from emulator.exploring.runs import Run
from emulator.exploring.search import Search
from emulator.judging.report import explain

# Below this many runs, forking saves less than the second plain run costs, which tries it out.
_RUNS_WORTH_FORKING = 10
_REFRESH_SECONDS = 0.1
_LINES_SHOWN = 25


class _Job(NamedTuple):
    outcome: Future[Outcome]
    cancelled: threading.Event


def audit(runner: Runner, options: Options, jobs: int, report: Path | None) -> int:
    """The findings go to stdout. The status is 1 if there are any, and 2 if nothing was audited."""
    result = _search(runner, options, (), jobs)
    if not (result.was_explored or runner.signals):
        _show_end_of_run(result)
    click.echo(result.text, err=not (result.was_explored or result.findings))
    is_saved = _save(report, f"An audit of {runner.program}", result, options)
    if runner.signals:
        return 128 + runner.signals[0]
    return int(bool(result.findings)) if result.was_explored and is_saved else 2


def explore(
    runner: Runner, options: Options, may_exit: Collection[int], report: Path | None
) -> int:
    """Only the output of the run with the worst finding is shown, and its status is the result."""
    result = _search(runner, options, may_exit, jobs=1)
    if not result.passed and (result.findings or not runner.signals):
        _show_run(result)
    click.echo(f"emulator: {result.text}", err=True)
    is_saved = _save(report, runner.title, result, options)
    if runner.signals:
        return 128 + runner.signals[0]
    status = result.shown.outcome.ending.status if result.shown else None
    return int(not is_saved) if result.passed else status or 1


def _search(runner: Runner, options: Options, may_exit: Collection[int], jobs: int) -> Result:
    is_audit, is_replay = options.is_audit, options.replay is not None
    may_fork = not is_replay and (is_audit or options.runs >= _RUNS_WORTH_FORKING)
    with closing(
        ExploredCommand(runner, may_exit, may_fork=may_fork, is_audit=is_audit)
    ) as command:
        search = Search(replace(options, plain_runs=2 if is_audit or command.forks else 1))
        if is_replay and not is_audit:
            while not (search.result or runner.signals):
                outcome = command.execute_in_the_open(search.run)
                if not runner.signals:
                    search.record(outcome)
        else:
            with runner.noting_signals():
                _drive(search, command, jobs, runner.signals)
    return search.result_so_far()


def _drive(search: Search, command: ExploredCommand, jobs: int, signals: list[int]) -> None:
    """Spare jobs do runs that the search will likely ask for, so they never change its course."""
    progress, started = Progress(search), dict[Run, _Job]()
    with ThreadPoolExecutor(2 * jobs) as pool:  # A cancelled job takes a moment to end.
        try:
            while not (search.result or signals):
                wanted = list(dict.fromkeys([search.run, *search.upcoming]))
                for run in started.keys() - wanted:
                    started.pop(run).cancelled.set()
                spare = jobs - sum(not job.outcome.done() for job in started.values())
                spare = max(spare, search.run not in started)
                for run in [each for each in wanted if each not in started][:spare]:
                    cancelled = threading.Event()
                    started[run] = _Job(pool.submit(command.execute, run, cancelled), cancelled)
                if wait([started[search.run].outcome], _REFRESH_SECONDS).done and not signals:
                    search.record(started.pop(search.run).outcome.result())
                progress.update()
        finally:
            progress.clear()
            for job in started.values():
                job.cancelled.set()


def _show_run(result: Result) -> None:
    if result.shown:
        ending = result.shown.outcome.ending
        click.echo(ending.stdout + ending.stderr, nl=False)
        if timelines := result.timelines:
            click.echo(f"emulator:\n{timelines}", err=True)


def _show_end_of_run(result: Result) -> None:
    """Enough to see why a plain run has failed. After a hang, its words are only about ours."""
    if result.shown and not result.shown.trace.hung:
        ending, worlds = result.shown.outcome.ending, result.shown.outcome.worlds
        for text in (ending.stdout, ending.stderr):
            click.echo("".join(text.splitlines(keepends=True)[-_LINES_SHOWN:]), nl=False, err=True)
        for world in worlds[:1]:
            click.echo(f"emulator: {explain(world)}", err=True)


def _save(report: Path | None, title: str, result: Result, options: Options) -> bool:
    if report is None:
        return True
    from emulator.server.inspector import explored_report

    return save_report(report, explored_report.render(title, result, options.replay_option))
