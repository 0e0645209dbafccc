"""What `serve` prints while it runs. It all goes to stderr, which leaves stdout to the URL."""

import contextlib
import logging
import queue
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Self

import click

from emulator.base.errors import OWN_WORDS
from emulator.base.text import printable
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.world.diagnosis.findings import Finding, Observer
from emulator.world.diagnosis.journal import JournalEntry, StreamCut
from emulator.world.diagnosis.masking import masked, masked_start
from emulator.world.diagnosis.summary import summary

_BACKLOG_LINES = 20_000
_LINE_LENGTH = 2000
_LAST_WORDS_SECONDS = 0.5
# Waking the writer for each line would cost more than the request that the line is about.
_GATHER_SECONDS = 0.02


class Console(Observer, logging.Handler):
    """It prints while it is entered, and on a thread: a pipe that nobody reads must not stall us.

    For the same reason it takes the process's log records, which would be written in place.
    """

    def __init__(self, quiet: bool = False) -> None:
        super().__init__()
        self._quiet = quiet
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0
        self._coloured = sys.stderr.isatty()
        self._writer = threading.Thread(target=self._write, name="console", daemon=True)

    def __enter__(self) -> Self:
        logging.root.addHandler(self)
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        logging.root.removeHandler(self)
        self._report_dropped()
        self._lines.put(None)
        self._writer.join(_LAST_WORDS_SECONDS)

    def error(self, finding: Finding) -> None:
        self.say(f"error {finding}", "red")

    def warning(self, finding: Finding) -> None:
        self.say(f"warning {finding}", "yellow")

    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            self.say(line, "red")

    def request(self, entry: JournalEntry) -> None:
        if self._quiet:
            return
        target = f"{entry.path}?{entry.query}" if entry.query else entry.path
        reason = masked_start(entry.error or "").replace("\n", " ")
        if entry.fault and entry.fault_effect:
            reason = f"{OWN_WORDS}the fault at {entry.fault} {entry.fault_effect}"
        line = masked(f"{entry.outcome} {entry.method} {target} {reason}", entry.api_key)
        self._put(_one_line(line), "red" if entry.error else "yellow" if entry.fault else "cyan")

    def cut(self, thread: Thread, cut: StreamCut) -> None:
        cause = f", by the fault at {cut.cause}" if cut.cause else ""
        self.note(f"{thread.session.id[-6:]} {thread.name:<12} the stream {cut}{cause}", "yellow")

    def event(self, thread: Thread, event: Event) -> None:
        if self._quiet:
            return
        words = summary(event.data, _Names(thread.session.threads), masked_start)
        line = f"{thread.session.id[-6:]} {thread.name:<12} {event.type:<33} {words}"
        self.note(line, "bright_black" if event.type.startswith("span.") else None)

    def note(self, line: str, colour: str | None = None) -> None:
        """A line that `--quiet` leaves out."""
        if not self._quiet:
            self._put(_one_line(masked_start(line)), colour)

    def say(self, text: str, colour: str | None = None) -> None:
        self._put("\n".join(map(printable, masked(text).split("\n"))), colour)

    def _put(self, shown: str, colour: str | None) -> None:
        if self._lines.qsize() >= _BACKLOG_LINES:
            self._dropped += 1
            return
        self._report_dropped()
        stamp = time.strftime("%H:%M:%S")
        if self._coloured:
            stamp, shown = click.style(stamp, dim=True), click.style(shown, fg=colour)
        self._lines.put(f"{stamp} {shown}")

    def _report_dropped(self) -> None:
        if self._dropped:
            self._lines.put(f"({self._dropped} lines were left out while nobody read them)")
            self._dropped = 0

    def _write(self) -> None:
        # A file object of our own, since Python aborts at exit if a thread is stuck in its stderr.
        with (
            contextlib.suppress(OSError),  # The reader has gone.
            open(
                sys.stderr.fileno(),
                "w",
                encoding=sys.stderr.encoding,
                errors="backslashreplace",
                closefd=False,
            ) as stream,
        ):
            for first in iter(self._lines.get, None):
                time.sleep(_GATHER_SECONDS)
                batch = [first, *(self._lines.get() for _ in range(self._lines.qsize()))]
                click.echo("\n".join(filter(None, batch)), stream)
                if None in batch:
                    return


class _Names(Mapping[str, str]):
    """The threads' names by id. A dict of them for each event would cost too much in a workflow."""

    def __init__(self, threads: Mapping[str, Thread]) -> None:
        self._threads = threads

    def __getitem__(self, thread_id: str) -> str:
        return self._threads[thread_id].name

    def __iter__(self) -> Iterator[str]:
        return iter(self._threads)

    def __len__(self) -> int:
        return len(self._threads)


def _one_line(text: str) -> str:
    return printable(text.rstrip()[:_LINE_LENGTH])
