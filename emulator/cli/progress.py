"""What a search says on stderr while it is under way."""

import shutil
import sys

import click

from emulator.base.clock import monotonic
from emulator.base.text import counted
from emulator.exploring import telling
from emulator.exploring.search import Search

_SECONDS_BETWEEN_LOG_LINES = 10
_LOG_WIDTH = 160


class Progress:
    """A terminal gets one line that is rewritten, and a log a line now and then."""

    def __init__(self, search: Search) -> None:
        self._search, self._is_terminal = search, sys.stderr.isatty()
        self._began = self._logged_at = monotonic()
        self._announced: set[str] = set()
        self._shown = ""

    def update(self) -> None:
        search, now = self._search, monotonic()
        for bug in [each for each in search.news if search.news[each] not in self._announced]:
            self._announced.add(bug.id)
            self.clear()
            click.echo(telling.announcement(bug, search.options.replay_option), err=True)
        if search.result:
            return
        plain = "a plain run" + (", which has to end by itself" if search.number == 1 else "")
        line = f"{now - self._began:.0f} s, "
        if search.options.replay is None:
            line += f"plan {search.explored} of {search.options.runs}, "
            line += f"{counted(len(search.news), 'finding')}, "
        line += f"run {search.number}: {str(search.run.plan) or plain}"
        line = line[: shutil.get_terminal_size().columns - 1 if self._is_terminal else _LOG_WIDTH]
        if self._is_terminal and line != self._shown:
            click.echo(f"\r{line:<{len(self._shown)}}", nl=False, err=True)
            self._shown = line
        elif not self._is_terminal and now - self._logged_at >= _SECONDS_BETWEEN_LOG_LINES:
            click.echo(f"emulator: {line}", err=True)
            self._logged_at = now

    def clear(self) -> None:
        if self._shown:
            click.echo(f"\r{' ' * len(self._shown)}\r", nl=False, err=True)
            self._shown = ""
