import sys
from pathlib import Path

import click

from emulator.cli.commands.options import fail_on_option, option, read_setup, server_options
from emulator.cli.commands.report_option import report_option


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
@report_option
@option(
    "--explore",
    type=click.IntRange(1),
    metavar="N",
    help="Repeats it for at most N runs.",
)
@option("--cuts", is_flag=True, help="Also cuts streams while exploring.")
@option("--deep", is_flag=True, help="Searches all that can go wrong.")
@option(
    "--skip", multiple=True, metavar="KIND", help="Leaves this kind or point out of the search."
)
@option(
    "--may-exit",
    multiple=True,
    type=click.IntRange(1, 255),
    metavar="STATUS",
    help="Adds fatal choices to a deep search, after which it may exit with this.",
)
@option("--replay", metavar="PLAN", help="Runs under one plan that --explore has printed.")
def run(
    paths: tuple[Path, ...],
    command: list[str],
    cors: tuple[str, ...],
    fail_on: frozenset[str],
    report: Path | None,
    explore: int | None,
    cuts: bool,
    deep: bool,
    skip: tuple[str, ...],
    may_exit: tuple[int, ...],
    replay: str | None,
    **settings: object,
) -> None:
    """Run a command against a private server, and exit with its status.

    The status is also 1 if the command succeeds although a scenario failed or a session was stuck.
    """
    from emulator.cli.runner import Runner

    if not command:
        raise click.UsageError("give the command after --, as in: run scenarios -- npm test")
    if cuts and not explore:
        raise click.UsageError("--cuts goes with --explore")
    if deep and not (explore or replay):
        raise click.UsageError("--deep goes with --explore")
    if skip and not (explore or replay):
        raise click.UsageError("--skip goes with --explore")
    if may_exit and not (deep or replay):
        raise click.UsageError("--may-exit goes with --deep")
    runner = Runner(read_setup(paths, settings), command, cors, fail_on)
    if not (explore or replay):
        sys.exit(runner.run(report))
    from emulator.cli.exploring import DeepRunner
    from emulator.exploring.search import Search

    try:
        search = Search(
            explore or 1,
            cuts=cuts,
            deep=deep,
            skip=[kind.strip() for each in skip for kind in each.split(",")],
            fatal=bool(may_exit),
            replay=replay or None,
            fatal_option="--may-exit",
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    sys.exit(DeepRunner(runner, may_exit).explore(search, is_replay=bool(replay)))
