import sys
from pathlib import Path

import click

from emulator.cli.commands.options import fail_on_option, url_option
from emulator.cli.commands.report_option import report_option


@click.command()
@url_option
@fail_on_option
@report_option
def verdict(url: str, fail_on: frozenset[str], report: Path | None) -> None:
    """Say whether anything has gone wrong on a running server.

    An application may swallow an error, so end a CI job with this command. The exit status is 1 if
    any world of the server has had a scenario error or a stuck session.
    """
    from emulator.testing.control_client import EmulatorError
    from emulator.testing.handle import Emulator

    try:
        with Emulator.connect(url, "emulator") as emulator:
            passes = True
            try:
                click.echo(emulator.verdict(fail_on=fail_on))
            except EmulatorError as failure:
                click.echo(failure)
                passes = False
            if report:
                from emulator.cli.report_file import save_report

                html = emulator._call("GET", "report.html", fail_on=",".join(fail_on))
                passes = save_report(report, html) and passes
    except EmulatorError as error:
        click.echo(error, err=True)
        sys.exit(1)
    sys.exit(int(not passes))
