import sys
from pathlib import Path

import click

from emulator.cli.commands.options import fail_on_option, option, read_setup, server_options
from emulator.cli.commands.report_option import report_option
from emulator.cli.commands.searching import WithCommand, read_options, search_options


@click.command(cls=WithCommand)
@server_options
@fail_on_option
@report_option
@option(
    "--explore",
    type=click.IntRange(1),
    metavar="N",
    help="Repeats the command under at most N plans, with other orders and quirks.",
)
@option("--cuts", is_flag=True, help="Also cuts streams while exploring.")
@option("--deep", is_flag=True, help="Searches all that can go wrong.")
@option(
    "--may-exit",
    multiple=True,
    type=click.IntRange(1, 255),
    metavar="STATUS",
    help="Adds fatal choices to a deep search, after which it may exit with this.",
)
@search_options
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
    known: tuple[str, ...],
    max_findings: int | None,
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
    for flag, value in (("--skip", skip), ("--known", known), ("--max-findings", max_findings)):
        if value and not (explore or replay):
            raise click.UsageError(f"{flag} goes with --explore")
    if may_exit and not (deep or replay):
        raise click.UsageError("--may-exit goes with --deep")
    runner = Runner(read_setup(paths, settings), command, cors, fail_on)
    if not (explore or replay):
        sys.exit(runner.run(report))
    from emulator.cli import exploring

    options = read_options(
        runs=explore or 1,
        cuts=cuts,
        deep=deep,
        fatal=bool(may_exit),
        skip=skip,
        known=known,
        max_findings=max_findings,
        replay=replay or None,
    )
    sys.exit(exploring.explore(runner, options, may_exit, report))
