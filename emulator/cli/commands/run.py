import sys
from pathlib import Path

import click

from emulator.cli.commands.options import (
    fail_on_option,
    improvise_option,
    option,
    read_setup,
    server_options,
)
from emulator.cli.commands.report_option import report_option
from emulator.cli.commands.searching import WithCommand, read_options, search_options


@click.command(cls=WithCommand)
@server_options
@improvise_option
@fail_on_option
@report_option
@option(
    "--explore",
    type=click.IntRange(1),
    metavar="N",
    help="Repeat the command under at most N plans, which reorder threads and turn on quirks.",
)
@option("--cuts", is_flag=True, help="With --explore, also cut streams.")
@option("--deep", is_flag=True, help="With --explore, try all that a client should survive.")
@option(
    "--may-exit",
    multiple=True,
    type=click.IntRange(1, 255),
    metavar="STATUS",
    help="With --deep, also make agents fail for good. The command may then exit with STATUS.",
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
    """Run a command, such as a test suite, against a private server.

    The command's environment names the server and holds no real credential. A PATH is a scenario, a
    claude-lock.json, or a folder that is searched for both.

    The exit status is that of the command. If the command succeeds despite a scenario error or a
    stuck session, the status is 1.

    \b
    Example:
      agents-emulator run scenarios -- npm test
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
