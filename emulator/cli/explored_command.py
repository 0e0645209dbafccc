"""One run of a command under a plan, against a server of its own."""

import copy
import os
import subprocess
import threading
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO

import click

from emulator.base.clock import monotonic
from emulator.base.text import printable
from emulator.cli import processes, stand_ins
from emulator.cli.processes import ForkServer, Process
from emulator.cli.runner import Runner
from emulator.exploring.explored_world import ExploredWorld
from emulator.exploring.outcomes import Ending, Outcome
from emulator.exploring.runs import Run
from emulator.exploring.silences import STUCK_AFTER
from emulator.scenario.settings import parse_settings
from emulator.server.app import App
from emulator.server.web.driver import Driver
from emulator.server.web.worlds import Worlds
from emulator.world.saving.inheritance import Inheritance
from emulator.world.world import Setup

_POLL_SECONDS = 0.05
_MOST_STAND_INS = 20
# As a world of a test run, it keeps the ids valid that a program stores from one run for the next.
_DEFAULT_WORLD = "emu-run-command-default"


class _ExploredWorlds(Worlds):
    """Each world follows the plan by itself, so that parallel tests cannot shift each other's."""

    def __init__(self, setup: Setup, run: Run, inheritance: Inheritance) -> None:
        super().__init__(setup)
        self.default_name, self.inheritance, self._run = _DEFAULT_WORLD, inheritance, run
        self.runs: list[ExploredWorld] = []

    def get(self, key: str) -> Driver:
        driver = super().get(key)
        if not driver.world.sessions.first_policies:
            self.runs.append(ExploredWorld(driver.world, self._run, is_whole_test=False))
        return driver

    def free(self, name: str) -> None:
        for run in self.runs:
            if run.world.name == name:
                run.stop()
        super().free(name)

    def end_run(self, problem: str | None) -> None:
        """On the server's thread. `problem` is why the command had to be ended, if it had."""
        if problem and not any(each.silences.hang for each in self.runs):
            if not self.runs:
                self.get("")
            self.runs[-1].silences.give_up(problem)
        for name in list(self.live):
            self.free(name)


class _CommandTimeout:
    """Tells when a command has outlasted a hang, or has fallen silent.

    A suite may have other things to do, but never for longer than its whole plain run took.
    """

    def __init__(self, worlds: _ExploredWorlds, plain: float | None, after_hang: float) -> None:
        self._worlds, self._plain_seconds, self._after_hang = worlds, plain, after_hang
        self._hung_at: float | None = None
        self._activity, self._active_at = 0, monotonic()

    def has_run_out(self) -> bool:
        now, runs = monotonic(), list(self._worlds.runs)
        if self._hung_at is None and any(each.silences.hang for each in runs):
            self._hung_at = now
        if self._hung_at is not None:
            return now - self._hung_at > self._after_hang
        activity = sum(each.activity for each in runs)
        is_excused = any(r.world.watchdog.is_excused or r.silences.is_turned_off for r in runs)
        if activity != self._activity or is_excused or self._worlds.setup.observer.is_debugging():
            self._activity, self._active_at = activity, now
        limit = max((each.silences.limit for each in runs), default=STUCK_AFTER)
        plain = self._plain_seconds
        return plain is not None and now - self._active_at > plain + limit


class ExploredCommand:
    def __init__(
        self, runner: Runner, may_exit: Collection[int], *, may_fork: bool, is_audit: bool
    ) -> None:
        self._runner, self._may_exit, self._is_audit = runner, may_exit, is_audit
        self._python = ForkServer.split(runner.command) if may_fork else None
        self._fork_server: ForkServer | None = None
        self._cleanup = ExitStack()
        self._input: bytes | None = None
        self._inheritance = Inheritance()
        self._stand_ins: dict[str, str] = {}
        self._plain_seconds: float | None = None

    @property
    def forks(self) -> bool:
        return self._python is not None

    def close(self) -> None:
        self._cleanup.close()

    def execute(self, run: Run, cancelled: threading.Event) -> Outcome:
        """Several threads may call this, once the plain runs are over."""
        is_forked = self.forks and self._plain_seconds is not None
        outcome = self._execute(run, cancelled)
        if not (run.plan.choices or is_forked) and self._adds_stand_ins(outcome):
            self._plain_seconds = None
            return self.execute(run, cancelled)
        is_plain_failure = outcome.ending.status != 0 or not outcome.worlds
        if is_forked and is_plain_failure and not (run.plan.choices or cancelled.is_set()):
            # The program cannot bear the SDK being imported first, as with gevent's patches.
            self._python = None
            return self._execute(run, cancelled)
        return outcome

    def _adds_stand_ins(self, outcome: Outcome) -> bool:
        """Only for an audit with no scenario, whose program could not get going without them."""
        setup, known = self._runner.setup, self._stand_ins
        has_started = outcome.ending.status == 0 and outcome.conduct.sessions
        if not self._is_audit or has_started or (setup.scenarios and not known):
            return False
        new = {k: v for k, v in stand_ins.missing_ids(outcome.worlds).items() if k not in known}
        if not new or len(known) > _MOST_STAND_INS:
            return False
        if (scenario := stand_ins.scenario_of(known | new)) is None:
            return False
        self._stand_ins, self._runner.setup = known | new, replace(setup, scenarios=(scenario,))
        click.echo(
            printable(
                f"emulator: nothing defines {', '.join(new)}, so the audit makes stand-ins. To try "
                "an agent's own tools and roster, name its repository or a scenario before the --."
            ),
            err=True,
        )
        return True

    def execute_in_the_open(self, run: Run) -> Outcome:
        """With the terminal and the signals, as a debugger needs."""
        worlds, app = self._new_app(run)
        problem = None

        def wait(process: Process) -> int:
            nonlocal problem
            status, problem = self._wait(process, worlds, threading.Event(), is_group=False)
            return status

        with self._runner.serving(app, lambda: worlds.end_run(problem)) as variables:
            status = self._runner.execute(variables, wait)
        return Outcome.of(worlds.runs, self._ending(status), self._runner.fail_on)

    def _execute(self, run: Run, cancelled: threading.Event) -> Outcome:
        if self._input is None:
            self._input = processes.piped_input()
        worlds, app = self._new_app(run)
        began, problem = monotonic(), None
        with ExitStack() as stack:
            stdin, stdout, stderr = (stack.enter_context(TemporaryFile()) for _ in range(3))
            stdin.write(self._input)
            stdin.seek(0)
            with self._runner.serving(app, lambda: worlds.end_run(problem)) as variables:
                process = self._start(variables, (stdin, stdout, stderr))
                status, problem = self._wait(process, worlds, cancelled, is_group=True)
                processes.end_children(process)
            ending = replace(
                self._ending(status), is_captured=True, stdout=_text(stdout), stderr=_text(stderr)
            )
        self._plain_seconds = self._plain_seconds or monotonic() - began
        self._inheritance = worlds.inheritance
        return Outcome.of(worlds.runs, ending, self._runner.fail_on)

    def _new_app(self, run: Run) -> tuple[_ExploredWorlds, App]:
        app = App(self._runner.setup, self._runner.cors)
        inheritance = copy.deepcopy(self._inheritance)
        app.worlds = worlds = _ExploredWorlds(self._runner.setup, run, inheritance)
        return worlds, app

    def _start(self, variables: Mapping[str, str], streams: processes.Streams) -> Process:
        """The first run is always a fresh start. The fork server imports the SDK meanwhile."""
        if self.forks and self._fork_server:
            if fork := self._fork_server.start(variables, streams):
                return fork
            self._python = None
        stdin, stdout, stderr = streams
        process = self._runner.start(
            variables, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
        if self._python:
            spare = App(Setup(overrides=parse_settings({"improvise": True}, "<warm-up>")))
            for_warm_up = self._cleanup.enter_context(self._runner.serving(spare, at_end=bool))
            self._fork_server = ForkServer(*self._python, for_warm_up)
            self._cleanup.callback(self._fork_server.close)
        return process

    def _wait(
        self,
        process: Process,
        worlds: _ExploredWorlds,
        cancelled: threading.Event,
        *,
        is_group: bool,
    ) -> tuple[int, str | None]:
        """The command's status, and the problem if it had to be ended."""
        # A suite goes on after a test that has hung, and its own report is worth waiting for.
        after_hang = 0.25 if self._is_audit else self._plain_seconds or STUCK_AFTER
        plain_seconds = self._plain_seconds
        if not (is_group or os.isatty(0)):  # A replay has no plain run, and here nobody debugs it.
            plain_seconds = STUCK_AFTER
        timeout = _CommandTimeout(worlds, plain_seconds, after_hang)
        while not (cancelled.is_set() or timeout.has_run_out()):
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(_POLL_SECONDS)
                return (status if status >= 0 else 128 - status), None
        processes.end(process, is_group=is_group)
        return 1, "the command neither ended nor called the API"

    def _ending(self, status: int) -> Ending:
        may_give_up = self._is_audit or status in self._may_exit
        return Ending(
            ("raised" if may_give_up else "failed") if status else "passed", status=status
        )


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
