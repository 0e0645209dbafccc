"""How many clients with one bug each are caught: by exploring their one test, and by `audit`."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.buggy_clients import CORRECT, VARIANTS
from benchmarks.table import Row

_ROOT = Path(__file__).parents[1]
_FOLDER = _ROOT / "benchmarks/buggy_clients"
_RUNS = 100
# Only a choice whose effect is assumed brings these bugs out, and no search makes one.
_OUT_OF_REACH = ("MissesChildRefusal", "TakesEndTurnForSuccess")


class _Search(NamedTuple):
    findings: list[str]
    seconds: float


def as_tests() -> Iterator[Row]:
    yield from _rows("explored as tests", _explore, target_share=0.84)


def as_programs() -> Iterator[Row]:
    yield from _rows("audited as programs", _audit, target_share=0.8)
    five = _audit("HasFiveBugs", stop_early=False)
    figure = f"{len(five.findings)} in {five.seconds:.0f} s"
    yield Row("Findings for a client with five bugs", figure, "", "5", len(five.findings) == 5)


def _rows(how: str, search: Callable[[str], _Search], target_share: float) -> Iterator[Row]:
    # Two at a time, since a search spends much of its time waiting.
    with ThreadPoolExecutor(2) as pool:
        names = [*CORRECT, *VARIANTS]
        searches = dict(zip(names, pool.map(search, names), strict=True))
    accused = [f"`{name}`" for name in CORRECT if searches[name].findings]
    figure = f"{len(accused)} of {len(CORRECT)}"
    yield Row(f"Correct clients accused, {how}", figure, ", ".join(accused), "none", not accused)
    caught = [searches[name].seconds for name in VARIANTS if searches[name].findings]
    missed = [f"`{name}`" for name in VARIANTS if not searches[name].findings]
    in_reach = len(VARIANTS) - len(_OUT_OF_REACH)
    yield Row(
        f"Clients with one bug caught, {how}",
        f"{len(caught)} of {len(VARIANTS)}, in a median of {median(caught):.0f} s",
        f"missed: {', '.join(missed) or 'none'}",
        f"{target_share:.0%} of the {in_reach} that need no assumed choice",
        len(caught) >= target_share * in_reach,
    )


def _explore(client: str) -> _Search:
    arguments = ["pytest", "-p", "no:cacheprovider", str(_FOLDER / "explored.py")]
    return _search(client, arguments, CLIENT=client, RUNS=str(_RUNS))


def _audit(client: str, *, stop_early: bool = True) -> _Search:
    options = ["--max-findings", "1"] if stop_early else []
    program = [sys.executable, "-m", "benchmarks.buggy_clients.program", client]
    scenario = str(_FOLDER / "release.yaml")
    return _search(client, ["emulator", "audit", scenario, *options, "--", *program])


def _search(client: str, arguments: list[str], **variables: str) -> _Search:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=_ROOT,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    pattern = r"^Finding (\w+ \w+):.*?Replay it with: --\S*replay.(\S+)"
    findings = [" ".join(each) for each in re.findall(pattern, done.stdout, re.M | re.S)]
    if done.returncode and not findings:  # A plain failure is none of the explorer's doing.
        raise RuntimeError(f"{client} was not explored:\n{done.stdout}\n{done.stderr}")
    print(f"{client}, {seconds:.0f} s: {'; '.join(findings) or 'passed'}", file=sys.stderr)
    return _Search(findings, seconds)
