"""How long it takes to explore a correct client, and to audit a naive one."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, milliseconds

_EXAMPLE = Path(__file__).parents[1] / "examples/python/test_review_bot.py"
_RUNS, _TARGET_SECONDS = 100, 30
_FIRST_FINDING_SECONDS, _AUDIT_SECONDS = 15, 60


def deep() -> Iterator[Row]:
    seconds = milliseconds(_explore) / 1000
    measure, target = f"{_RUNS} deep runs of a two-child session", f"under {_TARGET_SECONDS} s"
    yield Row(measure, f"{seconds:.1f} s", "", target, seconds < _TARGET_SECONDS)


def audit() -> Iterator[Row]:
    program = [sys.executable, str(_EXAMPLE.with_name("naive.py"))]
    command = [sys.executable, "-m", "emulator", "audit", "--", *program]
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE) as process:
        lines = process.stderr or ()
        found_at = [time.perf_counter() - start for line in lines if line.startswith(b"Found")]
    whole = time.perf_counter() - start
    if process.returncode != 1:
        raise RuntimeError(f"the audit of the naive example exited with {process.returncode}")
    for measure, seconds, target in (
        ("An audit of a two-child program: the first finding", found_at[0], _FIRST_FINDING_SECONDS),
        (f"The whole audit, with {len(found_at)} findings", whole, _AUDIT_SECONDS),
    ):
        yield Row(measure, f"{seconds:.1f} s", "", f"within {target} s", seconds <= target)


def _explore() -> None:
    test = f"{_EXAMPLE}::test_it_survives_whatever_the_service_does"
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    environment = os.environ | {"RUNS": str(_RUNS)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if f"{_RUNS} runs passed" not in done.stdout:
        raise RuntimeError(f"the example did not pass its exploration:\n{done.stdout}")
