"""Measure, and print a Markdown table."""

import compileall
import os
import platform
import re
import resource
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

import emulator
from benchmarks import (
    bugs,
    capacity,
    exploration,
    functions,
    growth,
    new_worlds,
    peer,
    startup,
    state,
    testing,
    throughput,
)
from benchmarks.table import HEADING, Row

MEASURES: dict[str, Callable[[], Iterator[Row]]] = {
    "fixture": testing.fixture,
    "sdk-test": testing.sdk_test,
    "two-children": testing.two_children,
    "function-step": functions.step,
    "deep": exploration.deep,
    "audit": exploration.audit,
    "start": startup.start,
    "state": state.state,
    "requests": throughput.requests,
    "deltas": throughput.deltas,
    "growth": growth.growth,
    "streams": capacity.streams,
    "worlds": capacity.worlds,
}
_PARTS = {name: partial(growth.ratio, name) for name in growth.RATIOS}
_PARTS["new-worlds"] = partial(new_worlds.new_worlds)
# These two take too long to be among "all".
_PARTS["bugs"], _PARTS["audited-bugs"] = partial(bugs.as_tests), partial(bugs.as_programs)
_OPEN_FILES = 4096
_PAGE = Path(__file__).parents[1] / "docs/reference/performance.md"
_BEGIN, _END = "<!-- generated: figures -->\n", "<!-- end: figures -->"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*MEASURES, *_PARTS]))
@click.option("--write", is_flag=True, help="Also puts the table in docs/reference/performance.md.")
def main(names: tuple[str, ...], write: bool) -> None:
    """Take the named measures, or all of them. A missed target does not change the exit status."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmarks need Linux, since they read memory from /proc")
    if write and names:
        raise click.UsageError("--write replaces the whole table, so it takes no measure's name")
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_OPEN_FILES, most)), most))
    # As an installer does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(emulator.__path__[0], quiet=1)

    lines = [f"{_machine()}\n\n{HEADING}"]
    click.echo(lines[0])
    for name in names or MEASURES:
        for row in (MEASURES | _PARTS)[name]():
            click.echo(row)
            lines.append(str(row))
    if write:
        page = _PAGE.read_text("utf-8")
        start, end = page.index(_BEGIN) + len(_BEGIN), page.index(_END)
        _PAGE.write_text(page[:start] + "\n".join([*lines, page[end:]]), "utf-8")


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {os.cpu_count()} cores ({model[1] if model else platform.machine()}) under "
        f"Linux, with Python {platform.python_version()} and aimock {peer.VERSION}.\n"
        f"The load average was {os.getloadavg()[0]:.2f} at the start."
    )


if __name__ == "__main__":
    main(prog_name="python3 scripts/dev.py bench")
