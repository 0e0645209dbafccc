import sys
from pathlib import Path

import click

from emulator.cli.commands.options import option, read_setup, server_options
from emulator.cli.commands.report_option import report_option
from emulator.cli.commands.searching import WithCommand, read_options, search_options

_NOT_AUDITED = 2


@click.command(cls=WithCommand)
@option(
    "--runs",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    metavar="N",
    help="Tries at most N plans. Shrinking a failure takes a few more runs.",
)
@search_options
@option(
    "--jobs",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    metavar="N",
    help="Runs N copies of the program at once. They must share no file, port or database.",
)
@report_option
@server_options
def audit(
    paths: tuple[Path, ...],
    command: list[str],
    runs: int,
    skip: tuple[str, ...],
    known: tuple[str, ...],
    max_findings: int | None,
    replay: str | None,
    jobs: int,
    report: Path | None,
    cors: tuple[str, ...],
    **settings: object,
) -> None:
    """Find the bugs of a program that uses the API, with no test and no scenario.

    The program runs many times, each time with something else going wrong that can go wrong on the
    real service. Its agents improvise, unless a PATH has a scenario or a project for them.

    The status is 0 with no finding, 1 with findings, and 2 if the program fails or makes no request
    when nothing goes wrong.
    """
    from emulator.cli import exploring
    from emulator.cli.runner import Runner

    if not command:
        raise click.UsageError("give the command after --, as in: audit -- python app.py")
    options = read_options(
        runs=runs,
        fatal=True,
        skip=skip,
        known=known,
        max_findings=max_findings,
        replay=replay or None,
        is_audit=True,
    )
    try:
        runner = Runner(read_setup(paths, settings | {"improvise": True}), command, cors, ())
        times = "3 times" if replay else f"many times, about {runs}"
        click.echo(
            f"emulator: this runs {runner.program}, and so any tool of the program's, {times}. "
            "Only its requests to Anthropic's API are emulated.",
            err=True,
        )
        status = exploring.audit(runner, options, jobs, report)
    except SystemExit:  # The cause has been printed, and a status of 1 would mean findings.
        status = _NOT_AUDITED
    sys.exit(status)
