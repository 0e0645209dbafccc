"""Measure, and print a Markdown table."""

import compileall
import os
import platform
import resource
import sys
from collections.abc import Callable, Iterator

import click

import emulator
from benchmarks import capacity, growth, peer, startup, testing, throughput
from benchmarks.table import HEADING, Row

MEASURES: dict[str, Callable[[], Iterator[Row]]] = {
    "fixture": testing.fixture,
    "sdk-test": testing.sdk_test,
    "start": startup.start,
    "requests": throughput.requests,
    "events": throughput.events,
    "growth": growth.growth,
    "streams": capacity.streams,
    "worlds": capacity.worlds,
}
_OPEN_FILES = 4096


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
def main(names: tuple[str, ...]) -> None:
    """Take the named measures, or all of them. A missed target does not change the exit status."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmarks need Linux, since they read memory from /proc")
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_OPEN_FILES, most)), most))
    # As an installer does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(emulator.__path__[0], quiet=1)

    click.echo(
        f"Python {platform.python_version()}, aimock {peer.VERSION}, {os.cpu_count()} cores, "
        f"load average {os.getloadavg()[0]:.2f} at the start\n\n{HEADING}"
    )
    for name in names or MEASURES:
        for row in MEASURES[name]():
            click.echo(row)


if __name__ == "__main__":
    main(prog_name="python3 scripts/dev.py bench")
