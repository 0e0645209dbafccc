"""`agents-emulator run`: a command, against a server of its own."""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO

import click

from emulator.base.text import printable
from emulator.cli.report_file import save_report
from emulator.server.app import App
from emulator.server.inspector import reports
from emulator.server.serving import Server
from emulator.testing.in_process import TEST_DEFAULTS
from emulator.testing.offline import Environment
from emulator.world.diagnosis.findings import Observer
from emulator.world.world import Setup

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_DEBUGGERS = ("--pdb", "--trace", "--inspect", "--inspect-brk", "--inspect-wait", "pdb", "debugpy")

Output = IO[bytes] | int | None
Wait = Callable[[subprocess.Popen[bytes]], int]


class Runner(Observer):
    def __init__(
        self, setup: Setup, command: Sequence[str], cors: Sequence[str], fail_on: Collection[str]
    ) -> None:
        self.setup = replace(setup, defaults=TEST_DEFAULTS, observer=self)
        self._command, self.cors, self.fail_on = command, cors, fail_on
        self.signals: list[int] = []

    @property
    def title(self) -> str:
        """For a report. The arguments are left out, since a secret may be among them."""
        return f"A run of {Path(self._command[0]).name}"

    def is_debugging(self) -> bool:
        return any(word.partition("=")[0] in _DEBUGGERS for word in self._command)

    def run(self, report: Path | None) -> int:
        """The command's status, or 1 if it succeeded although the verdict is a failure."""
        app = App(self.setup, self.cors)
        if report:  # One more than it has room for, so that it says when some are left out.
            app.worlds.lately_ended = deque(maxlen=reports.MOST_WORLDS + 1)
        status = self.execute(app, None)
        verdict = app.worlds.verdict()  # Only now, since the server's thread has ended.
        if status or verdict.has_findings:
            click.echo(verdict.text(self.fail_on, every_world=bool(status)), err=True)
        passes = verdict.passes(self.fail_on)
        if report:
            failure = f"The command exited with {status}.\n{verdict.summary(self.fail_on)}"
            worlds = app.worlds.to_report(self.fail_on)
            html = reports.of_run(self.title, worlds, failure if status or not passes else "")
            passes = save_report(report, html) and passes
        return status or int(not passes)

    def execute(self, app: App, output: Output, wait: Wait = subprocess.Popen.wait) -> int:
        """Serve the app for as long as the command runs."""
        with Server(app) as server, closing(Environment(server.url)) as environment:
            variables = environment.for_command(os.environ, "emulator")
            variables["AGENTS_EMULATOR_URL"] = server.url
            if webhooks := self.setup.webhooks:
                variables["ANTHROPIC_WEBHOOK_SIGNING_KEY"] = webhooks[0].secret
            status = self._execute(variables, output, wait)
            server.call_soon(app.worlds.play_pending_turns)
            return status

    def _execute(self, variables: dict[str, str], output: Output, wait: Wait) -> int:
        started: list[subprocess.Popen[bytes]] = []

        def forward(number: int, _: object) -> None:
            self.signals.append(number)
            # A terminal sends Ctrl-C to the command too, and a second would cut its cleanup short.
            if started and (number != signal.SIGINT or not _in_foreground()):
                started[0].send_signal(number)

        numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
        previous = {number: signal.signal(number, forward) for number in numbers}
        try:
            process = subprocess.Popen(self._command, env=variables, stdout=output, stderr=output)
            missed = list(self.signals)
            started.append(process)
            for number in missed:
                process.send_signal(number)
            status = wait(process)
        except OSError as error:
            click.echo(printable(f"cannot run {self._command[0]}: {error.strerror}"), err=True)
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
        return status if status >= 0 else 128 - status


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
