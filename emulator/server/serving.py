"""Starting and stopping the server, in the foreground or on a thread.

It leaves the process's logging, signals and loop policy alone.
"""

import asyncio
import os
import selectors
import socket
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Self

from emulator.base import forks
from emulator.base.clock import monotonic
from emulator.server.app import App
from emulator.server.uvicorn_adapter import HttpConnections
from emulator.server.web import native_thread
from emulator.server.web.guard import is_loopback


class BindError(OSError):
    pass


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return monotonic()  # The one that freezegun leaves running.


def _new_loop() -> asyncio.AbstractEventLoop:
    try:
        import uvloop
    except ImportError:
        # gevent's own selector works only on the thread that made it.
        return _Loop(selectors.SelectSelector() if native_thread.threads_are_green() else None)
    return uvloop.new_event_loop()


def _bind(host: str, port: int) -> socket.socket:
    listener = None
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(addresses, key=lambda each: each[0])
        # asyncio sets TCP_NODELAY only on a socket that names its protocol.
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        reason = getattr(error, "strerror", None) or error
        raise BindError(
            f"cannot listen on {host}:{port}: {reason}; choose another address, or port 0 for any "
            "free port"
        ) from None
    return listener


class Server:
    """It listens from the moment that it is made. As a context manager, it runs on a thread."""

    def __init__(self, app: App, host: str = "127.0.0.1", port: int = 0) -> None:
        self.app = app
        self._listener = _bind(host, port)
        address, port = self._listener.getsockname()[:2]
        app.guard.loopback_only = is_loopback(address)
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        self._connections = HttpConnections(app)
        self._loop = _new_loop()
        self._stopping = asyncio.Event()
        self.is_inherited = False
        """Whether this process is a fork of the one in which the server runs."""
        forks.watch(self)

    def __enter__(self) -> Self:
        self._join = native_thread.start(self.run, "emulator")
        return self

    def __exit__(self, *_: object) -> None:
        if not self.is_inherited:
            self.stop()
            self._join()

    def _after_fork(self) -> None:
        """While the child has a copy of a socket, the server cannot close it."""
        self.is_inherited = True
        # Replaced rather than closed, since the loop's objects still own these numbers.
        with Path(os.devnull).open("rb") as nothing:
            for descriptor in {self._listener.fileno(), *self._connections.descriptors()} - {-1}:
                os.dup2(nothing.fileno(), descriptor, inheritable=False)

    def run(self, *chores: Coroutine[None, None, None]) -> None:
        """The chores run on the server's loop until it stops."""
        try:
            self._loop.run_until_complete(self._serve(*chores))
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        finally:
            self._loop.close()

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stopping.set)

    def call_soon(self, action: Callable[[], object]) -> None:
        """Have the server's loop do it, before anything that is asked of it later."""
        self._loop.call_soon_threadsafe(action)

    async def _serve(self, *chores: Coroutine[None, None, None]) -> None:
        server = await self._loop.create_server(
            self._connections.accept,
            sock=self._listener,
            backlog=socket.SOMAXCONN,
        )
        tasks = [asyncio.create_task(chore) for chore in (self.app.worlds.start(), *chores)]
        await self._stopping.wait()
        for task in tasks:
            task.cancel()
        server.close()
        self.app.worlds.close()  # This ends the streams cleanly.
        await self._connections.close()
