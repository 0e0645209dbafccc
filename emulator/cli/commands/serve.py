import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emulator.cli.commands.options import (
    DEFAULT_PORT,
    PATHS,
    improvise_option,
    option,
    read_setup,
    server_options,
)
from emulator.cli.starting import quick_start

if TYPE_CHECKING:
    from emulator.server.web.worlds import Worlds

_PORT = click.IntRange(0, 65535)


@click.command()
@server_options
@improvise_option
@option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Listen on this address. The server has no authentication.",
)
@option(
    "--port",
    type=_PORT,
    default=DEFAULT_PORT,
    show_default=True,
    metavar="PORT",
    help="Listen on this port. 0 takes any free port.",
)
@option("--watch", is_flag=True, help="Reload each file that you save.")
@option(
    "--state",
    type=PATHS,
    metavar="FILE",
    help="Keep resources and sessions in FILE, so that they survive a restart.",
)
@option("--quiet", is_flag=True, help="Print only warnings and errors.")
@option("--exit-with-stdin", is_flag=True, help="Stop the server when standard input is closed.")
def serve(
    paths: tuple[Path, ...],
    host: str,
    port: int,
    watch: bool,
    state: Path | None,
    quiet: bool,
    exit_with_stdin: bool,
    cors: tuple[str, ...],
    **settings: Any,
) -> None:
    """Serve the API until you stop the server.

    A PATH is a scenario, a claude-lock.json, or a folder that is searched for both. The only line
    on standard output is the server's URL. Set ANTHROPIC_BASE_URL to that URL, with any API key,
    and open the URL in a browser to watch every session.

    \b
    Example:
      agents-emulator serve scenarios --watch --state state.db
    """
    if watch and not paths:
        raise click.UsageError("--watch needs a scenario file or folder to watch")
    with quick_start():
        from emulator.cli.console import Console
        from emulator.cli.watcher import Watcher
        from emulator.server.app import App
        from emulator.server.serving import BindError, Server
        from emulator.server.web.descriptors import raise_limit

        raise_limit()
        console = Console(quiet)
        watchers = [Watcher(paths, settings["exclude"], console)] if watch else []
        setup = read_setup(paths, settings, note=console.note, skips_broken=watch)
        app = App(replace(setup, observer=console), cors)
    if state:
        _keep_state(app.worlds, state)
    try:
        server = Server(app, host, port)
    except BindError as error:
        app.worlds.close()
        raise click.ClickException(str(error)) from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    if exit_with_stdin:
        threading.Thread(target=_when_stdin_ends, args=[server.stop], daemon=True).start()
    click.echo(server.url)
    with console:
        console.note(f"the inspector is at {server.url}/")
        server.run(*(watcher.run(app.worlds) for watcher in watchers))


def _keep_state(worlds: "Worlds", path: Path) -> None:
    from emulator.server.web.kept_world import KeptWorld
    from emulator.server.web.state_file import StateFileError

    try:
        worlds.keep_default_in(KeptWorld(path))
    except StateFileError as error:
        raise click.ClickException(str(error)) from None


def _when_stdin_ends(action: Callable[[], None]) -> None:
    """A parent that is killed can send no signal, but its end of the pipe closes."""
    with suppress(OSError):
        while os.read(0, 4096):  # Not `sys.stdin`, whose lock Python wants back at exit.
            pass
    action()
