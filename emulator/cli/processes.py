"""Starting a command again and again: afresh, or as a fork that already has the SDK."""

from __future__ import annotations

import json
import os
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

import click

_PYTHON = re.compile(r"python(3(\.\d+)?)?")
_FLAG = re.compile(r"-[uBOsbq]+|-[WX].+")
# Input that takes longer than this to come is not waited for, since a pipe may never be closed.
_SECONDS_FOR_INPUT = 0.5
_MOST_INPUT = 64 * 2**20
_SECONDS_TO_END = 2.0

Streams = tuple[IO[bytes], IO[bytes], IO[bytes]]


class Process(Protocol):
    """What `subprocess.Popen` and a fork have in common."""

    pid: int

    def wait(self, timeout: float | None = None) -> int: ...


def end(process: Process, *, is_group: bool) -> int:
    """Ask the process to end, and then make it. A group takes the process's children with it."""

    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            (os.killpg if is_group and sys.platform != "win32" else os.kill)(process.pid, number)

    send(signal.SIGTERM)
    try:
        return process.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        send(getattr(signal, "SIGKILL", signal.SIGTERM))
        return process.wait()


def end_children(process: Process) -> None:
    """What a run has started in its process group would otherwise pile up, run after run."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def piped_input() -> bytes:
    """What is piped into the emulator, for every run to read. A terminal gives nothing."""
    pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:
        size = 0
        with suppress(OSError):
            while size < _MOST_INPUT and not os.isatty(0) and (piece := os.read(0, 65536)):
                pieces.put(piece)
                size += len(piece)
        pieces.put(b"")

    threading.Thread(target=read, name="emulator-stdin", daemon=True).start()
    taken, has_ended = bytearray(), False
    with suppress(queue.Empty):
        while piece := pieces.get(timeout=_SECONDS_FOR_INPUT * (10 if taken else 1)):
            taken += piece
        has_ended = len(taken) < _MOST_INPUT
    if taken and not has_ended:
        note = f"the input has not ended, so each run gets its first {len(taken)} bytes"
        click.echo(f"emulator: {note}", err=True)
    return bytes(taken)


class Fork:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._received = connection, b""
        self.pid = self._number()

    def wait(self, timeout: float | None = None) -> int:
        self._connection.settimeout(timeout)
        try:
            status = self._number()
        except TimeoutError:
            raise subprocess.TimeoutExpired("the fork", timeout or 0) from None
        except ConnectionError:  # The process that watched the fork has been killed.
            status = 1
        self._connection.close()
        return status

    def _number(self) -> int:
        while b"\n" not in self._received:
            if not (more := self._connection.recv(64)):
                raise ConnectionError("the fork server has ended")
            self._received += more
        line, _, self._received = self._received.partition(b"\n")
        return int(line)


class ForkServer:
    """The user's interpreter with the SDK imported, which is most of a Python program's start."""

    def __init__(self, interpreter: list[str], program: list[str], env: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair()
        script, quiet = Path(__file__).with_name("fork_server.py"), subprocess.DEVNULL
        with theirs:
            self._process = subprocess.Popen(
                [*interpreter, str(script), str(theirs.fileno()), *program],
                env=env,
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @staticmethod
    def split(command: Sequence[str]) -> tuple[list[str], list[str]] | None:
        """The interpreter with its flags, and the program. None for any other kind of command."""
        if sys.platform != "linux" or not _PYTHON.fullmatch(Path(command[0]).name):
            return None  # On macOS, a fork of a process that has used the system's libraries dies.
        flags = 0
        while flags + 1 < len(command) and _FLAG.fullmatch(command[flags + 1]):
            flags += 1
        interpreter, program = list(command[: flags + 1]), list(command[flags + 1 :])
        is_script = bool(program) and program[0].endswith(".py") and Path(program[0]).is_file()
        is_module = len(program) > 1 and program[0] == "-m"
        return (interpreter, program) if is_script or is_module else None

    def start(self, env: Mapping[str, str], streams: Streams) -> Fork | None:
        """None if the interpreter has no SDK, or cannot serve for another reason."""
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                descriptors = [theirs.fileno(), *(each.fileno() for each in streams)]
                socket.send_fds(self._socket, [b"!"], descriptors)
            ours.sendall(json.dumps(dict(env)).encode() + b"\n")
            return Fork(ours)
        except OSError:
            ours.close()
            return None

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()
