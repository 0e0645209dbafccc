import sys
from contextlib import closing
from pathlib import Path

import click

from emulator.base.errors import ScenarioError
from emulator.base.text import printable
from emulator.cli.commands.options import PATHS, exclude_option, url_option


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATHS, metavar="PATH...")
@url_option
@exclude_option
def push(paths: tuple[Path, ...], url: str, exclude: tuple[str, ...]) -> None:
    """Load scenarios and locks into a running server.

    A PATH is a scenario, a claude-lock.json, or a folder that is searched for both. Every world of
    the server gets the files, including the worlds that start later. If a file has an error,
    nothing is loaded and the exit status is 1.
    """
    from emulator.scenario.bundles import bundle_of, chains_of
    from emulator.testing.control_client import Connections, EmulatorError

    try:
        chains = chains_of(paths, exclude)
        bundles = [bundle_of(chain) for chain in chains]
        with closing(Connections(url)) as server:
            pushed = server.call("emulator", "POST", "push", {"bundles": bundles})
    except (ScenarioError, EmulatorError) as error:
        click.echo(error, err=True)
        sys.exit(1)
    for warning in pushed["warnings"]:
        click.echo(f"warning: {warning}", err=True)
    for project in filter(None, (chain[0].project for chain in chains)):
        click.echo("\n".join(project.report), err=True)
    click.echo(printable(f"pushed {', '.join(pushed['names'])}"))
