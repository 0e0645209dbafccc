"""The `agents-emulator` command. Each subcommand imports what it needs, to start quickly."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from emulator.base.errors import ScenarioError

if TYPE_CHECKING:
    from emulator.world.world import Setup

PATHS = click.Path(path_type=Path)
_PORT = click.IntRange(0, 65535)
_ENV_PREFIX = "AGENTS_EMULATOR_"

F = TypeVar("F", bound=Callable[..., None])


def _option(flag: str, **attributes: Any) -> Callable[[F], F]:
    """Every option is also an environment variable, for containers."""
    variable = _ENV_PREFIX + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, **attributes)


def _server_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        click.argument(
            "paths", nargs=-1, type=PATHS, metavar="[PATH]...", envvar=_ENV_PREFIX + "SCENARIOS"
        ),
        _option("--timing", metavar="MODE", help="patient, instant or realistic."),
        _option("--seed", type=int, help="Fixes the ids; any but 0 also shuffles the threads."),
        _option("--stuck-after", metavar="TIME", help="Ends a hang after this long, such as 10s."),
        _option("--cors", multiple=True, metavar="ORIGIN", help="Lets this web origin call it."),
        _option(
            "--webhook", multiple=True, metavar="URL", help="Sends every world's webhooks here."
        ),
        _option("--webhook-secret", metavar="SECRET", help="Signs them. Has a fixed default."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="managed-agents-emulator")
def main() -> None:
    """A local, scriptable emulator of the Claude Managed Agents API."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # For consoles that are not UTF-8.


@main.command()
@_server_options
@_option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@_option("--port", type=_PORT, default=4100, show_default=True, help="0 takes any free port.")
@_option("--watch", is_flag=True, help="Loads a scenario again whenever it is saved.")
@_option("--quiet", is_flag=True, help="Prints only warnings and errors.")
def serve(
    paths: tuple[Path, ...],
    host: str,
    port: int,
    watch: bool,
    quiet: bool,
    cors: tuple[str, ...],
    **settings: object,
) -> None:
    """Serve scenario files, or folders of them. The first line of output is the URL."""
    if watch and not paths:
        raise click.UsageError("--watch needs a scenario file or folder to watch")
    # Looking for plugins reads every package's metadata, and one would instrument our models.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from emulator.cli.console import Console
    from emulator.cli.watcher import Watcher
    from emulator.server.app import App
    from emulator.server.serving import BindError, Server

    console = Console(quiet)
    watchers = [Watcher(paths, console)] if watch else []
    app = App(replace(_setup(paths, settings), observer=console), cors)
    try:
        server = Server(app, host, port)
    except BindError as error:
        raise click.ClickException(str(error)) from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    click.echo(server.url)
    with console:
        console.note(f"the inspector is at {server.url}/")
        server.run(*(watcher.run(app.worlds) for watcher in watchers))


class _WithCommand(click.Command):
    """click would read what follows `--` as more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@main.command(cls=_WithCommand)
@_server_options
@_option("--explore", type=click.IntRange(1), metavar="N", help="Repeats it under N seeds.")
@_option("--cuts", is_flag=True, help="Also cuts streams while exploring.")
@_option("--replay", metavar="PLAN", help="Runs under one plan that --explore has printed.")
def run(
    paths: tuple[Path, ...],
    command: list[str],
    cors: tuple[str, ...],
    explore: int | None,
    cuts: bool,
    replay: str | None,
    **settings: object,
) -> None:
    """Run a command against a private server, and exit with its status.

    The status is also 1 if the command succeeds although a scenario failed or a session was stuck.
    """
    from emulator.cli.runner import Runner
    from emulator.exploring.plans import Plan

    if not command:
        raise click.UsageError("give the command after --, as in: run scenarios -- npm test")
    if cuts and not explore:
        raise click.UsageError("--cuts goes with --explore")
    try:
        plan = Plan.parse(replay) if replay else None
    except ValueError as error:
        raise click.UsageError(f"--replay: {error}") from None
    runner = Runner(_setup(paths, settings), command, cors)
    sys.exit(runner.explore(explore, cuts=cuts) if explore and not plan else runner.run(plan))


@main.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
def check(paths: tuple[Path, ...]) -> None:
    """Validate scenarios. Exits with 1 if any is unsound."""
    from emulator.world.scenarios.files import read_scenarios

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
def schema() -> None:
    """Print the JSON Schema of scenarios, for completion in editors."""
    import json

    from emulator.scenario.json_schema import scenario_schema

    click.echo(json.dumps(scenario_schema(), indent=2))


@main.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="FILE...")
def import_(paths: tuple[Path, ...]) -> None:
    """Turn a session's event history, and those of its threads, into a scenario on stdout."""
    from emulator.histories.document import import_files

    try:
        text, notes = import_files(paths)
    except ScenarioError as error:
        click.echo(error, err=True)
        sys.exit(1)
    click.echo(text.encode(), nl=False)  # A scenario is UTF-8, whatever the console is.
    for note in notes:
        click.echo(note.as_warning(), err=True)


@main.command()
def demo() -> None:
    """Play a multi-agent session over HTTP, and print each stream."""
    from emulator.cli.demo import play

    play()


def _setup(paths: tuple[Path, ...], settings: dict[str, Any]) -> Setup:
    from emulator.base.webhooks import DEFAULT_SECRET, Receiver
    from emulator.scenario.settings import parse_settings
    from emulator.world.scenarios.files import read_scenarios
    from emulator.world.world import Setup

    urls, secret = settings.pop("webhook"), settings.pop("webhook_secret") or DEFAULT_SECRET
    try:
        webhooks = tuple(Receiver(url, secret) for url in urls)
        overrides = parse_settings({k: v for k, v in settings.items() if v is not None}, "option")
    except (ScenarioError, ValueError) as error:
        raise click.UsageError(str(error)) from None
    report = read_scenarios(paths)
    for line in [*report.errors, *(warning.as_warning() for warning in report.warnings)]:
        click.echo(line, err=True)
    if report.errors:
        sys.exit(1)
    return Setup(tuple(report.scenarios.values()), overrides, webhooks=webhooks)
