"""`--report FILE`, for the commands that judge a run."""

from pathlib import Path

import click

from emulator.cli.commands.options import PATHS, option


def _checked(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A run may take minutes, so a path that cannot be used is refused before it."""
    if path is not None:
        from emulator.server.inspector import reports

        try:
            reports.check_target(path)
        except reports.ReportError as error:
            raise click.BadParameter(str(error)) from None
    return path


report_option = option(
    "--report",
    type=PATHS,
    metavar="FILE",
    callback=_checked,
    help="Save what happened as one HTML file, which opens in a browser.",
)
