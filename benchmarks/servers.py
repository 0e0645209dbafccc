"""The servers under test, each a process of its own on a free loopback port."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peer

INPUTS = Path(__file__).parent / "inputs"
SCENARIO = INPUTS / "scenario.yaml"
AIMOCK_FIXTURES = INPUTS / "aimock.json"


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def megabytes(self, *, peak: bool = False) -> float:
        """Its resident memory."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        kibibytes = status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]
        return int(kibibytes) * 1024 / 1e6


def emulator(scenarios: Path = SCENARIO, *options: str) -> AbstractContextManager[Server]:
    program = Path(sys.executable).with_name("agents-emulator")
    return _running(program, "serve", scenarios, "--port", "0", *options)


@contextmanager
def playing(scenario: object, *options: str) -> Iterator[Server]:
    """The emulator, with a scenario that is given as data."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "scenario.json")).write_text(json.dumps(scenario))
        with emulator(path, *options) as server:
            yield server


def aimock() -> AbstractContextManager[Server]:
    return _running("node", peer.command_path(), "--fixtures", AIMOCK_FIXTURES, "--port", "0")


@contextmanager
def _running(*command: str | Path) -> Iterator[Server]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            for line in process.stdout or ():
                if url := re.search(rb"http://127\.0\.0\.1:(\d+)", line):
                    yield Server(process.pid, int(url[1]))
                    return
            raise RuntimeError(f"ended without listening: {' '.join(map(str, command))}")
        finally:
            process.kill()
