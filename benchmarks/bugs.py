"""How many clients with one bug each a deep exploration of their one ordinary test catches."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.buggy_clients import VARIANTS
from benchmarks.table import Row

_TEST = Path(__file__).parent / "buggy_clients/explored.py"
_RUNS, _TARGET_SHARE = 100, 0.9


class _Exploration(NamedTuple):
    failed_at: int | None
    seconds: float


def caught() -> Iterator[Row]:
    correct = _explore("correct")
    verdict = f"fails at run {correct.failed_at}" if correct.failed_at else f"passes {_RUNS} runs"
    yield Row(
        "The correct client, explored",
        f"{verdict} in {correct.seconds:.0f} s",
        "",
        "passes",
        not correct.failed_at,
    )

    explorations = {name: _explore(name) for name in VARIANTS}
    runs = [each.failed_at for each in explorations.values() if each.failed_at]
    seconds = [each.seconds for each in explorations.values() if each.failed_at]
    missed = [f"`{name}`" for name, each in explorations.items() if not each.failed_at]
    yield Row(
        "Clients with one bug that are caught",
        f"{len(runs)} of {len(VARIANTS)}",
        f"missed: {', '.join(missed) or 'none'}",
        f"at least {_TARGET_SHARE:.0%}",
        len(runs) >= _TARGET_SHARE * len(VARIANTS),
    )
    yield Row("Runs to the first failure", f"median {median(runs):g}, at most {max(runs)}", "")
    yield Row(
        "Time to a shrunk plan", f"median {median(seconds):.0f} s, at most {max(seconds):.0f} s", ""
    )


def _explore(client: str) -> _Exploration:
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(_TEST)]
    environment = os.environ | {"CLIENT": client, "RUNS": str(_RUNS)}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    failure = re.search(r"Run (\d+) failed", done.stdout)
    if done.returncode and not failure:  # A plain failure is none of the explorer's doing.
        raise RuntimeError(f"{client} was not explored:\n{done.stdout}")
    plan = re.search(r"--emulator-replay=(\S+)", done.stdout)
    result = f"{failure[0]}: {plan[1] if plan else 'no plan'}" if failure else "passed"
    print(f"{client}, {seconds:.0f} s: {result}", file=sys.stderr)
    return _Exploration(int(failure[1]) if failure else None, seconds)
