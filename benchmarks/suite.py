"""Empty tests, for pytest to run one kind at a time. It prints what one costs, in milliseconds."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from time import perf_counter
from typing import Any

import pytest

from benchmarks.servers import AIMOCK_FIXTURES, SCENARIO

_WARM_UP, _MEASURED = 100, 100

pytestmark = pytest.mark.parametrize("repeat", range(_WARM_UP + _MEASURED))


@pytest.fixture(scope="session")
def moments() -> Iterator[list[float]]:
    """From one test's body to the next is a whole test: teardown, setup and every hook."""
    moments: list[float] = []
    yield moments
    print(f"\ncost: {median(b - a for a, b in pairwise(moments[_WARM_UP:])) * 1000}")


def test_bare(moments: list[float], repeat: int) -> None:
    moments.append(perf_counter())


@pytest.mark.scenario(SCENARIO)
def test_emulator(emulator: object, moments: list[float], repeat: int) -> None:
    moments.append(perf_counter())


def test_aimock(aimock_session: Any, moments: list[float], repeat: int) -> None:
    aimock_session.reset()
    aimock_session.load_fixtures(AIMOCK_FIXTURES)
    moments.append(perf_counter())
