"""How soon a server answers, and what it then holds in memory."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from time import perf_counter

from benchmarks import calls, servers
from benchmarks.load import Connection
from benchmarks.table import Row, interleaved, milliseconds

_LIBRARIES = (
    "click",
    "pydantic.fields",
    "pydantic.main",
    "ruamel.yaml",
    "sse_starlette",
    "uvicorn",
    "uvloop",
)


def start(rounds: int = 15) -> Iterator[Row]:
    trials = (
        partial(first_answer, servers.emulator, calls.create_session()),
        partial(first_answer, servers.aimock, calls.aimock_message()),
        _import_libraries,
    )
    interleaved(1, *trials)  # Installs aimock, and fills the caches of bytecode and files.
    (time, memory), (peer_time, peer_memory), [floor] = interleaved(rounds, *trials)
    yield Row(
        "Process start to first 200",
        f"{time:.0f} ms ({time / peer_time:.2f}x)",
        f"aimock: {peer_time:.0f} ms",
        "at most 1.6x",
        time <= 1.6 * peer_time,
    )
    yield Row(
        "Of that, starting Python and importing our libraries",
        f"{floor:.0f} ms ({floor / peer_time:.2f}x)",
        f"aimock: {peer_time:.0f} ms",
    )
    yield Row(
        "Idle memory",
        f"{memory:.0f} MB",
        f"aimock: {peer_memory:.0f} MB",
        "at most aimock's",
        memory <= peer_memory,
    )


def first_answer(
    launch: Callable[[], AbstractContextManager[servers.Server]], message: bytes
) -> tuple[float, float]:
    """The request is a real one: a health check would leave out what is imported on first use."""
    started = perf_counter()
    with launch() as server, Connection(server) as connection:
        connection.call(message)
        return (perf_counter() - started) * 1000, server.megabytes()


def _import_libraries() -> list[float]:
    program = f"import os, {', '.join(_LIBRARIES)}; os._exit(0)"  # A clean exit takes time too.
    return [milliseconds(partial(subprocess.check_call, [sys.executable, "-c", program]))]
