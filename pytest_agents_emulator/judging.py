"""The hooks that fail a test for what its world has found, and that sum up the warnings."""

from __future__ import annotations

import warnings
from collections.abc import Generator

import pytest

from pytest_agents_emulator import stash, usage

_Findings = list[dict[str, str]]

_HAS_PASSED: pytest.StashKey[bool] = pytest.StashKey()
_WARNINGS: pytest.StashKey[_Findings] = pytest.StashKey()
# A test that missed its fault or its scenario has not tested what it set out to.
_PYTHON_WARNINGS = ("unused_fault", "unused_match")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True

    def raise_from_functions() -> None:
        __tracebackhide__ = True
        if world := item.stash.get(stash.WORLD, None):  # The test may ask for it while it runs.
            world.raise_from_functions()

    if explored := item.stash.get(stash.EXPLORED, None):
        with explored.calling(raise_from_functions):
            yield
        return
    item.stash[_HAS_PASSED] = False
    try:
        yield
    finally:  # What an agent's function has raised is the cause of the test's own failure.
        raise_from_functions()
    if world := item.stash.get(stash.WORLD, None):
        for each in world.judge():
            if each["code"] in _PYTHON_WARNINGS:
                warnings.warn(pytest.PytestWarning(f"emulator: {each['message']}"), stacklevel=1)
        item.stash[_HAS_PASSED] = True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    """A fixture's teardown may call the API too."""
    __tracebackhide__ = True
    world, explored = item.stash.get(stash.WORLD, None), item.stash.get(stash.EXPLORED, None)
    if world and explored:
        error = None
        try:
            explored.stop()
            yield
        except BaseException as raised:
            error = raised
            raise
        finally:
            explored.end(error, world.fail_on, world.last_request_line or "")
        return
    yield
    if world and item.stash.get(_HAS_PASSED, False):
        # Under `emulator_autostart`, most tests have nothing to do with the API.
        is_meant = usage.asks_for_emulator(item)
        item.stash[_WARNINGS] = [w for w in world.judge() if is_meant or w["code"] != "no_request"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if explored := item.stash.get(stash.EXPLORED, None):
        explored.note_report(report, call.excinfo.value if call.excinfo else None)
    elif report.when == "teardown" and (found := item.stash.get(_WARNINGS, None)):
        vars(report)["emulator_warnings"] = found  # xdist carries it to the main process.
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """A line for each code. They are no Python warnings, so `-W error` leaves them alone."""
    tests_by_code: dict[str, dict[str, str]] = {}
    for report in terminalreporter.stats.get("", ()):
        for each in getattr(report, "emulator_warnings", ()):
            tests_by_code.setdefault(each["code"], {}).setdefault(report.nodeid, each["message"])
    if tests_by_code:
        terminalreporter.section("emulator: warnings")
    for code, tests in sorted(tests_by_code.items()):
        first, message = next(iter(tests.items()))
        count = "1 test," if len(tests) == 1 else f"{len(tests)} tests, first"
        terminalreporter.line(f"{code} in {count} {first}: {message}")
