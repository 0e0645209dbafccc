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
    default=80,
    show_default=True,
    metavar="N",
    help="Try at most N plans. Finding the cause of a failure takes a few more runs.",
)
@search_options
@option(
    "--jobs",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    metavar="N",
    help="Run N copies of the program at once. The copies must share no file, port or database.",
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
    """Find a program's bugs, with no test and no scenario.

    COMMAND runs many times, each time under another plan of things that go wrong on the real
    service. The program must end by itself, so audit a web service through a short script or its
    tests. Agents improvise, unless a scenario has a script for them.

    A PATH is a scenario, a claude-lock.json, or a folder that is searched for both.

    The exit status is 0 with no finding and 1 with findings. The status is 2 if the program fails,
    or makes no request, when nothing goes wrong.

    \b
    Example:
      agents-emulator audit --report audit.html -- python app.py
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
        times = "3 times" if replay else f"about {runs} times"
        click.echo(
            f"emulator: this runs {runner.program} {times}, side effects included. "
            "Only its requests to Anthropic's API are emulated.",
            err=True,
        )
        status = exploring.audit(runner, options, jobs, report)
    except SystemExit:  # The cause has been printed, and a status of 1 would mean findings.
        status = _NOT_AUDITED
    sys.exit(status)
