"""The end of a command that was given `--report`."""

from pathlib import Path

import click

from emulator.base.text import printable
from emulator.server.inspector import reports


def save_report(path: Path, html: str) -> bool:
    """Say where the report is, or why it is not there. The result is whether it was saved."""
    try:
        reports.write(path, html)
    except reports.ReportError as error:
        click.echo(f"emulator: {error}", err=True)
        return False
    click.echo(printable(f"emulator: the report is in {path}"), err=True)
    return True
