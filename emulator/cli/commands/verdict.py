import sys

import click

from emulator.cli.commands.options import fail_on_option, url_option


@click.command()
@url_option
@fail_on_option
def verdict(url: str, fail_on: frozenset[str]) -> None:
    """Exit with 1 if any world of a server has had a scenario error or a stuck session."""
    from emulator.testing.control_client import EmulatorError
    from emulator.testing.handle import Emulator

    try:
        emulator = Emulator.connect(url, "emulator")
    except EmulatorError as error:
        click.echo(error, err=True)
        sys.exit(1)
    with emulator:
        try:
            click.echo(emulator.verdict(fail_on=fail_on))
        except EmulatorError as failure:
            click.echo(failure)
            sys.exit(1)
