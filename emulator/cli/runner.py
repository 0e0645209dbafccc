"""`agents-emulator run`: a command, against a server of its own."""

import os
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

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

Wait = Callable[[subprocess.Popen[bytes]], int]


class Runner(Observer):
    def __init__(
        self, setup: Setup, command: Sequence[str], cors: Sequence[str], fail_on: Collection[str]
    ) -> None:
        self.setup = replace(setup, defaults=TEST_DEFAULTS, observer=self)
        self.command, self.cors, self.fail_on = command, cors, fail_on
        self.signals: list[int] = []

    @property
    def program(self) -> str:
        """The command without its options, since a secret may be among them."""
        name, *words = self.command
        script = [word for word in words[:1] if os.path.isfile(word)]  # noqa: PTH113 (never raises)
        return printable(" ".join([Path(name).name, *script]))

    @property
    def title(self) -> str:
        return f"A run of {self.program}"

    def is_debugging(self) -> bool:
        return any(word.partition("=")[0] in _DEBUGGERS for word in self.command)

    def run(self, report: Path | None) -> int:
        """The command's status, or 1 if it succeeded although the verdict is a failure."""
        app = App(self.setup, self.cors)
        if report:  # One more than it has room for, so that it says when some are left out.
            app.worlds.lately_ended = deque(maxlen=reports.MOST_WORLDS + 1)
        with self.serving(app, app.worlds.play_pending_turns) as variables:
            status = self.execute(variables)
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

    @contextmanager
    def serving(self, app: App, at_end: Callable[[], object]) -> Iterator[dict[str, str]]:
        """Gives the command's environment. `at_end` is the last thing that the server does."""
        with Server(app) as server, closing(Environment(server.url)) as environment:
            variables = environment.for_command(os.environ, "emulator")
            variables["AGENTS_EMULATOR_URL"] = server.url
            if webhooks := self.setup.webhooks:
                variables["ANTHROPIC_WEBHOOK_SIGNING_KEY"] = webhooks[0].secret
            yield variables
            server.call_soon(at_end)

    def start(self, variables: Mapping[str, str], **options: Any) -> subprocess.Popen[bytes]:
        # Windows finds `npm.cmd` for `npm` only if it is looked up as a shell would.
        program, *arguments = self.command
        found = shutil.which(program, path=variables.get("PATH")) or program
        try:
            return subprocess.Popen([found, *arguments], env=variables, **options)
        except OSError as error:
            click.echo(printable(f"cannot run {program}: {error.strerror}"), err=True)
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)

    def execute(self, variables: Mapping[str, str], wait: Wait = subprocess.Popen.wait) -> int:
        """Run the command on our own terminal, and pass it the signals that we get."""
        started: list[subprocess.Popen[bytes]] = []

        def forward(number: int) -> None:
            # A terminal sends Ctrl-C to the command too, and a second would cut its cleanup short.
            if started and (number != signal.SIGINT or not _in_foreground()):
                started[0].send_signal(number)

        with self.noting_signals(forward):
            process, missed = self.start(variables), list(self.signals)
            started.append(process)
            for number in missed:
                process.send_signal(number)
            status = wait(process)
        return status if status >= 0 else 128 - status

    @contextmanager
    def noting_signals(self, then: Callable[[int], object] = int) -> Iterator[None]:
        """Meanwhile, a signal is added to `signals`, and does not end this process."""

        def note(number: int, _: object) -> None:
            self.signals.append(number)
            then(number)

        numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            numbers.remove(signal.SIGHUP)  # As under `nohup`.
        previous = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
