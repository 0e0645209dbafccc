"""The `agents-emulator` command. Each subcommand imports what it needs, to start quickly."""

from __future__ import annotations

import io
import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emulator.base.errors import ScenarioError

if TYPE_CHECKING:
    from emulator.world.world import Setup

PATHS = click.Path(path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="managed-agents-emulator")
def main() -> None:
    """A local, scriptable emulator of the Claude Managed Agents API."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # For consoles that are not UTF-8.


@main.command()
@click.argument("paths", nargs=-1, type=PATHS, metavar="[PATH]...")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4100,
    help="0 takes any free port.",
    show_default=True,
)
@click.option("--timing", metavar="MODE", help="patient or instant. Overrides the scenarios.")
@click.option("--seed", type=int, help="Fixes the ids; any but 0 also shuffles the threads.")
def serve(paths: tuple[Path, ...], host: str, port: int, **settings: object) -> None:
    """Serve scenario files, or folders of them. The first line of output is the URL."""
    from emulator.app import App
    from emulator.server import BindError, Server

    try:
        server = Server(App(_setup(paths, settings)), host, port)
    except BindError as error:
        raise click.ClickException(str(error)) from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    click.echo(server.url)
    logging.basicConfig(format="%(message)s")
    server.run()


@main.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
def check(paths: tuple[Path, ...]) -> None:
    """Validate scenarios. Exits with 1 if any is unsound."""
    from emulator.world.startup import read_scenarios

    report = read_scenarios(paths)
    for error in report.errors:
        click.echo(error)
    for warning in report.warnings:
        click.echo(warning.as_warning())
    if report.errors:
        sys.exit(1)
    if not report.scenarios:
        raise click.ClickException("found no .yaml, .yml or .json file to check")
    count = len(report.scenarios)
    click.echo("1 scenario is sound" if count == 1 else f"{count} scenarios are sound")


@main.command()
def demo() -> None:
    """Play a multi-agent session over HTTP, and print each stream."""
    from emulator.demo.play import play

    play()


def _setup(paths: tuple[Path, ...], settings: dict[str, object]) -> Setup:
    from emulator.scenario.settings import parse_settings
    from emulator.world.startup import read_scenarios
    from emulator.world.world import Setup

    try:
        overrides = parse_settings({k: v for k, v in settings.items() if v is not None}, "option")
    except ScenarioError as error:
        raise click.UsageError(str(error)) from None
    report = read_scenarios(paths)
    for line in [*report.errors, *(warning.as_warning() for warning in report.warnings)]:
        click.echo(line, err=True)
    if report.errors:
        sys.exit(1)
    return Setup(tuple(report.scenarios.values()), overrides)
