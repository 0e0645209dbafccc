import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from emulator.cli import main

COMMAND = [sys.executable, "-m", "emulator"]


def invoke(*arguments):
    """Run a subcommand in this process, which saves its start-up."""
    runner = CliRunner()
    runner.mix_stderr = False  # As it always is from click 8.2 on.
    return runner.invoke(main, list(map(str, arguments)), catch_exceptions=False)


@contextmanager
def serving(*arguments, command=COMMAND, **options):
    """A `serve` process on a free port, and its URL."""
    command = [*command, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()
