"""The servers under test, each a process of its own on a free loopback port."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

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


def emulator() -> AbstractContextManager[Server]:
    program = Path(sys.executable).with_name("agents-emulator")
    return _running(program, "serve", SCENARIO, "--port", "0")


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
