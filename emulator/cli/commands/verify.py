import sys
from pathlib import Path

import click

from emulator.base.errors import ScenarioError
from emulator.base.text import printable
from emulator.cli.commands.options import PATHS

_PACKAGE = "managed-agents-emulator"
_DIFFERS, _NO_HISTORY = 1, 2


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
def verify(paths: tuple[Path, ...]) -> None:
    """Check that the emulator reproduces a real session.

    Give the files that hold the events of one session, their folder, or a folder of such folders.
    The exit status is 0 if every session is reproduced, 1 if a session differs, and 2 if a file
    holds no history of events.
    """
    from importlib.metadata import version

    from emulator.histories.exports import by_session
    from emulator.histories.verifying import verify

    sessions, status = list(by_session(paths)), 0
    for session in sessions:
        heading = f"{printable(str(session[0]))}: " if len(sessions) > 1 else ""
        try:
            verdict = verify(session)
        except ScenarioError as error:
            click.echo(error, err=True)
            status = _NO_HISTORY
            continue
        if verdict.difference:
            click.echo(f"{heading}Not reproduced by {_PACKAGE} {version(_PACKAGE)}.")
            click.echo("\n".join(verdict.lines()))
            status = max(status, _DIFFERS)
        else:
            click.echo(" ".join([f"{heading}Reproduced.", *verdict.lines()]))
    sys.exit(status)
