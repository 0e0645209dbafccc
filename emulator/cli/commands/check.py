import sys
from pathlib import Path

import click

from emulator.base.text import counted
from emulator.cli.commands.options import PATHS, exclude_option


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
@exclude_option
def check(paths: tuple[Path, ...], exclude: tuple[str, ...]) -> None:
    """Check scenarios and locks for mistakes.

    A PATH is a scenario, a claude-lock.json, or a folder that is searched for both. Each mistake is
    printed with its file and line. The exit status is 1 if there is an error.
    """
    from emulator.world.scenarios.files import read_scenarios

    report = read_scenarios(paths, exclude)
    for error in report.errors:
        click.echo(error)
    for warning in report.warnings:
        click.echo(warning.as_warning())
    if report.errors:
        sys.exit(1)
    if not report.scenarios:
        raise click.ClickException("found no .yaml, .yml or .json file to check")
    for project in report.projects:
        click.echo("\n".join(project.report))
    counts = {
        "lock": len(report.projects),
        "scenario": len(report.scenarios) - len(report.projects),
    }
    subject = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    click.echo(f"{subject} {'is' if len(report.scenarios) == 1 else 'are'} sound")
