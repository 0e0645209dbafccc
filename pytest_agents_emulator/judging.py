"""The hook that fails a test for what its world has found."""

from collections.abc import Generator
from contextlib import nullcontext

import pytest

from pytest_agents_emulator import stash


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    explored = item.stash.get(stash.EXPLORED, None)
    with explored.judging() if explored else nullcontext():
        try:
            yield
        finally:  # What an agent's function has raised is the cause of the test's own failure.
            if world := item.stash.get(stash.WORLD, None):
                world.raise_from_functions()
    if not explored and world and (problems := world.problems()):
        pytest.fail(problems, pytrace=False)
