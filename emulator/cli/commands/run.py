import sys
from pathlib import Path

import click

from emulator.cli.commands.options import fail_on_option, option, read_setup, server_options


class _WithCommand(click.Command):
    """click would read what follows `--` as more paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@click.command(cls=_WithCommand)
@server_options
@fail_on_option
@option("--explore", type=click.IntRange(1), metavar="N", help="Repeats it under N seeds.")
@option("--cuts", is_flag=True, help="Also cuts streams while exploring.")
@option("--replay", metavar="PLAN", help="Runs under one plan that --explore has printed.")
def run(
    paths: tuple[Path, ...],
    command: list[str],
    cors: tuple[str, ...],
    fail_on: frozenset[str],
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
    runner = Runner(read_setup(paths, settings), command, cors, fail_on)
    sys.exit(runner.explore(explore, cuts=cuts) if explore and not plan else runner.run(plan))
