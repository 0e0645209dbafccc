import sys
from pathlib import Path

import click

from emulator.cli.commands.options import PATHS, exclude_option


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
@exclude_option
def check(paths: tuple[Path, ...], exclude: tuple[str, ...]) -> None:
    """Validate scenarios. Exits with 1 if any is unsound."""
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
    count = len(report.scenarios)
    click.echo("1 scenario is sound" if count == 1 else f"{count} scenarios are sound")
