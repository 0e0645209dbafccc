import sys
from pathlib import Path

import click

from emulator.base.errors import ScenarioError
from emulator.cli.commands.options import PATHS


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
def import_(paths: tuple[Path, ...]) -> None:
    """Turn a real session into a scenario.

    Give the files that hold the events of the session and of its threads, or their folder. The
    scenario goes to standard output, and warnings go to standard error.
    """
    from emulator.histories.document import import_files

    try:
        text, notes = import_files(paths)
    except ScenarioError as error:
        click.echo(error, err=True)
        sys.exit(1)
    click.echo(text.encode(), nl=False)  # A scenario is UTF-8, whatever the console is.
    for note in notes:
        click.echo(note.as_warning(), err=True)
