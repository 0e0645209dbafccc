"""What `serve` prints while it runs."""

import click

from emulator.base.wire import Json
from emulator.world.findings import Observer


class Console(Observer):
    def error(self, finding: Json) -> None:
        click.secho(f"error {finding['code']}: {finding['message']}", fg="red", err=True)

    def warning(self, finding: Json) -> None:
        click.secho(f"warning {finding['code']}: {finding['message']}", fg="yellow", err=True)
