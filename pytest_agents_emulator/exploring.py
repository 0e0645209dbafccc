"""The hooks that repeat a test under `@pytest.mark.explore` or `--emulator-replay`."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

import pytest

from pytest_agents_emulator import markers, package_name, stash

_TIMEOUT: pytest.StashKey[Any] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("emulator").addoption(
        "--emulator-replay", metavar="PLAN", help="Run under this plan, copied from a finding."
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A mistake in the marker is an error of collection, before any test runs."""
    if marker := markers.closest(metafunc.definition, "explore"):
        with markers.may_be_the_projects(metafunc.definition, "explore"):
            package_name.require_ours()
            from emulator.testing.explore_options import read_marker

            read_marker(marker, metafunc.config)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    marker = markers.closest(item, "explore")
    is_explored = marker or item.config.getoption("emulator_replay")
    if not (is_explored and isinstance(item, pytest.Function)) or _is_unittest(item):
        return None
    from emulator.testing.explore_options import read_marker
    from emulator.testing.explored_test import ExploredTest

    item.stash[stash.EXPLORED] = explored = ExploredTest(item, read_marker(marker, item.config))
    explored.run(nextitem, before_each=partial(_restart_timeout, item))
    return True


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_timeout_set_timer(item: pytest.Item, settings: Any) -> None:
    item.stash[_TIMEOUT] = settings


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """What each exploration that passed has covered. One that failed says so in its report."""
    passed = terminalreporter.stats.get("passed", ())
    told = [(r, text) for r in passed for name, text in r.sections if name == "emulator: explore"]
    if told:
        terminalreporter.section("emulator: explore")
    for report, text in told:
        terminalreporter.line(f"{report.nodeid}: {text}")


def _is_unittest(item: pytest.Function) -> bool:
    unittest = sys.modules.get("unittest")
    return bool(unittest and item.cls and issubclass(item.cls, unittest.TestCase))


def _restart_timeout(item: pytest.Item) -> None:
    """pytest-timeout's limit is meant for one run of a test, not for a hundred."""
    if (settings := item.stash.get(_TIMEOUT, None)) and not settings.func_only:
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)
