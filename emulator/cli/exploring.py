"""`agents-emulator run --explore N --deep`: the whole command is the test."""

import subprocess
import tempfile
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import click

from emulator.base.clock import monotonic
from emulator.cli.runner import Runner
from emulator.exploring.explored_world import STUCK_AFTER, ExploredWorld
from emulator.exploring.outcomes import Ending, judge
from emulator.exploring.runs import Outcome, Run
from emulator.exploring.search import Search
from emulator.judging import report
from emulator.server.app import App
from emulator.server.web.driver import Driver
from emulator.server.web.worlds import Worlds
from emulator.world.world import Setup

_WORLDS_SHOWN = 5
_POLL_SECONDS, _SECONDS_TO_END = 0.1, 2.0


class _ExploredWorlds(Worlds):
    """Each world follows the plan by itself, so that parallel tests cannot shift each other's."""

    def __init__(self, setup: Setup, run: Run) -> None:
        super().__init__(setup)
        self._run = run
        self.runs: list[ExploredWorld] = []
        self.used_at = monotonic()

    @property
    def is_excused(self) -> bool:
        watchdogs = (each.world.watchdog for each in self.runs)
        return self.setup.observer.is_debugging() or any(each.is_excused for each in watchdogs)

    def get(self, key: str) -> Driver:
        driver, self.used_at = super().get(key), monotonic()
        if not driver.world.sessions.first_policies:
            self.runs.append(ExploredWorld(driver.world, self._run, is_whole_test=False))
        return driver


class _Shown(NamedTuple):
    status: int
    output: bytes
    reports: str


class _CommandTimeout:
    """Waits for the command, and ends it if it outlasts a hang or falls silent.

    A suite may have other things to do, but never for longer than its whole plain run took.
    """

    def __init__(self, worlds: _ExploredWorlds, plain_seconds: float | None) -> None:
        self._worlds, self._plain_seconds = worlds, plain_seconds
        self._hung_at: float | None = None
        self.has_ended_it = False

    def wait(self, process: subprocess.Popen[bytes]) -> int:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            if self.has_ended_it:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_SECONDS_TO_END)
                process.kill()
            elif self._has_outstayed():
                self.has_ended_it = True
                process.terminate()

    def _has_outstayed(self) -> bool:
        now, plain, worlds = monotonic(), self._plain_seconds, self._worlds
        if self._hung_at is None and any(each.hang for each in worlds.runs):
            self._hung_at = now
        if self._hung_at is not None:
            return now - self._hung_at > (plain or STUCK_AFTER)
        if plain is None or worlds.is_excused:
            return False
        limits = (each.limit for each in worlds.runs)
        return now - worlds.used_at > plain + max(limits, default=STUCK_AFTER)


class DeepRunner:
    def __init__(self, runner: Runner, may_exit: Collection[int]) -> None:
        self._runner, self._may_exit = runner, may_exit
        self._plain_seconds: float | None = None

    def explore(self, search: Search, *, is_replay: bool) -> int:
        """The output of the run to show is kept back until the search has ended."""
        failed: dict[int, _Shown] = {}
        while search.result is None:
            outcome, shown = self._execute(search.run, in_the_open=is_replay)
            if self._runner.signals:
                return 128 + self._runner.signals[0]
            if outcome.failure:
                failed[search.number] = shown
            search.record(outcome)
        result, status = search.result, 0
        if not result.passed:
            shown = failed[result.run]
            click.echo(shown.output, nl=False)
            click.echo(shown.reports, err=True)
            status = shown.status or 1
        click.echo(f"emulator: {result.text}", err=True)
        if result.plan and not is_replay:
            click.echo(f"Replay it with: --replay {result.plan}", err=True)
        return status

    def _execute(self, run: Run, *, in_the_open: bool) -> tuple[Outcome, _Shown]:
        runner, began = self._runner, monotonic()
        app = App(runner.setup, runner.cors)
        app.worlds = worlds = _ExploredWorlds(runner.setup, run)
        timeout = _CommandTimeout(worlds, self._plain_seconds)
        with tempfile.TemporaryFile() as output:
            status = runner.execute(app, None if in_the_open else output, timeout.wait)
            output.seek(0)
            printed = output.read()
        self._plain_seconds = self._plain_seconds or monotonic() - began
        if timeout.has_ended_it and not any(each.hang for each in worlds.runs):
            world = worlds.runs[-1].world if worlds.runs else worlds.get("").world
            world.findings.error("stuck", "the command neither ended nor called the API")
        ending: Ending = "raised" if status in self._may_exit else "failed" if status else "passed"
        outcome = judge(worlds.runs, ending, runner.fail_on)
        reports = _reports(worlds.runs) if outcome.failure else ""
        return outcome, _Shown(1 if timeout.has_ended_it else status, printed, reports)


def _reports(runs: list[ExploredWorld]) -> str:
    """Of the worlds that were used, those with an error first."""
    used = [each.world for each in runs if each.world.journal.entries]
    used.sort(key=lambda world: not world.findings.errors)
    return "\n".join(f"emulator:\n{report.with_timelines(each)}" for each in used[:_WORLDS_SHOWN])
