"""How long deep exploration of a correct client takes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, milliseconds

_EXAMPLE = Path(__file__).parents[1] / "examples/python/test_review_bot.py"
_RUNS, _TARGET_SECONDS = 100, 30


def deep() -> Iterator[Row]:
    seconds = milliseconds(_explore) / 1000
    measure, target = f"{_RUNS} deep runs of a two-child session", f"under {_TARGET_SECONDS} s"
    yield Row(measure, f"{seconds:.1f} s", "", target, seconds < _TARGET_SECONDS)


def _explore() -> None:
    test = f"{_EXAMPLE}::test_it_survives_whatever_the_service_does"
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    environment = os.environ | {"RUNS": str(_RUNS)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if f"{_RUNS} runs passed" not in done.stdout:
        raise RuntimeError(f"the example did not pass its exploration:\n{done.stdout}")
