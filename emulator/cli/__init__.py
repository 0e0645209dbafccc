"""The `agents-emulator` command."""

from emulator.cli.commands import main

__all__ = ["main"]
