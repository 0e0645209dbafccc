"""`agents-emulator run`: a command, against a server of its own."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace

import click

from emulator.app import App
from emulator.base.text import printable
from emulator.base.wire import Json
from emulator.server import Server
from emulator.testing import environment
from emulator.testing.local import TEST_DEFAULTS
from emulator.world import diagnosis
from emulator.world.findings import Observer
from emulator.world.world import Setup

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_DEBUGGERS = ("--pdb", "--trace", "--inspect", "--inspect-brk", "--inspect-wait", "pdb", "debugpy")


class _Errors(Observer):
    def __init__(self, command: Sequence[str]) -> None:
        self.count = 0
        self._debugging = any(word.partition("=")[0] in _DEBUGGERS for word in command)

    def error(self, finding: Json) -> None:
        self.count += 1
        click.echo(f"emulator: {finding['code']}: {finding['message']}", err=True)

    def is_debugging(self) -> bool:
        return self._debugging


def run(setup: Setup, command: Sequence[str], cors: Sequence[str]) -> int:
    """The command's status, or 1 if it succeeded although a scenario failed."""
    errors = _Errors(command)
    app = App(replace(setup, defaults=TEST_DEFAULTS, observer=errors), cors)
    with Server(app) as server:
        world = app.worlds.get("").world
        status = _execute(command, environment.pointing_at(server.url, "emulator"))
    if (status or errors.count) and world.journal.entries:
        click.echo(f"\nemulator:\n{diagnosis.report(world)}", err=True)
    return status or int(errors.count > 0)


def _execute(command: Sequence[str], variables: dict[str, str]) -> int:
    hidden = environment.credentials(os.environ)
    inherited = {name: value for name, value in os.environ.items() if name not in hidden}
    started: list[subprocess.Popen[bytes]] = []
    early: list[int] = []

    def forward(number: int, _: object) -> None:
        if not started:
            early.append(number)
        # A terminal sends Ctrl-C to the command too, and a second would cut its cleanup short.
        elif number != signal.SIGINT or not _in_foreground():
            started[0].send_signal(number)

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    previous = {number: signal.signal(number, forward) for number in numbers}
    try:
        started.append(subprocess.Popen(command, env=inherited | variables))
        for number in early:
            started[0].send_signal(number)
        status = started[0].wait()
    except OSError as error:
        click.echo(printable(f"emulator: cannot run {command[0]}: {error.strerror}"), err=True)
        return 127 if isinstance(error, FileNotFoundError) else 126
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
