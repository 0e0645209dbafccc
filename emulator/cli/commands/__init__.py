"""One module for each subcommand. Each imports what it needs when it runs, to start quickly."""

import io
import sys

import click

from emulator.cli.commands import (
    audit,
    check,
    demo,
    import_,
    push,
    run,
    schema,
    serve,
    verdict,
    verify,
)
from emulator.cli.commands.options import forget_service_link


@click.group(
    commands=[
        audit.audit,
        check.check,
        demo.demo,
        import_.import_,
        push.push,
        run.run,
        schema.schema,
        serve.serve,
        verdict.verdict,
        verify.verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="managed-agents-emulator")
def main() -> None:
    """Emulate the Claude Managed Agents API on this machine.

    Use `audit` to find a program's bugs, `run` to test a program against scenarios, and `serve` to
    develop against the emulator. Each command has a --help of its own.
    """
    forget_service_link()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # For consoles that are not UTF-8.
