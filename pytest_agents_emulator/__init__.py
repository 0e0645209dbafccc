"""The pytest plugin's hooks. The work is in `emulator.testing.fixture`.

pytest imports this in every run, also in a project that has a package `emulator` of its own. So it
stands outside ours, and imports ours only for a test that needs it, after `require_ours`.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_agents_emulator import markers, package_name, short_name

if TYPE_CHECKING:
    from emulator.testing.deep_marker import DeepTest
    from emulator.testing.fixture import FixtureWorld, SharedServer
    from emulator.testing.handle import Emulator

_SERVER: pytest.StashKey[SharedServer] = pytest.StashKey()
_WORLD: pytest.StashKey[FixtureWorld] = pytest.StashKey()
_DEEP: pytest.StashKey[DeepTest] = pytest.StashKey()
_TIMEOUT: pytest.StashKey[Any] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    short_name.offer(pluginmanager)
    parser.addini(
        markers.PREFIX_OPTION,
        "Put this before the names of the emulator's markers, if the project has its own.",
        default="",
    )
    parser.addini(
        "emulator_autostart",
        "Point the Anthropic SDK at the emulator before any conftest loads, for the whole run.",
        type="bool",
        default=False,
    )
    parser.getgroup("emulator").addoption(
        "--emulator-replay", metavar="PLAN", help="Run under one plan that `explore` has printed."
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    package_name.give_way(early_config)
    if early_config.getini("emulator_autostart"):
        try:
            _shared_server(early_config)
        except pytest.fail.Exception as failure:
            raise pytest.UsageError(failure.msg) from None


def pytest_configure(config: pytest.Config) -> None:
    markers.declare(config)


def pytest_report_header(config: pytest.Config) -> list[str]:
    return markers.clashes(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := markers.closest(metafunc.definition, "explore"):
        with markers.may_be_the_projects(metafunc.definition, "explore"):
            package_name.require_ours()
            from emulator.testing.explore_marker import plans

            drawn = plans(marker, metafunc.config)
        if ids := [f"seed{each.seed}" for each in drawn]:
            metafunc.parametrize("_emulator_first", drawn, ids=ids, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if not isinstance(item, pytest.Function):
        return None
    marker = markers.closest(item, "explore")
    if marker and "_emulator_first" in getattr(getattr(item, "callspec", None), "params", ()):
        from emulator.testing.explore_marker import run

        run(item, nextitem)
        return True
    is_replay = (item.config.getoption("emulator_replay") or "").startswith("deep:")
    if not (marker or is_replay) or _is_unittest(item):
        return None
    from emulator.testing.deep_marker import DeepTest
    from emulator.testing.explore_options import read_marker

    item.stash[_DEEP] = deep = DeepTest(item, read_marker(marker))
    deep.run(nextitem, before_each=partial(_restart_timeout, item))
    return True


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_timeout_set_timer(item: pytest.Item, settings: Any) -> None:
    item.stash[_TIMEOUT] = settings


@pytest.fixture
def agents_emulator(request: pytest.FixtureRequest) -> Iterator[Emulator]:
    """A fresh world on a local emulator of Claude Managed Agents, which the SDK is pointed at."""
    item = request.node
    with _shared_server(request.config).world_for(
        item, markers.every(item, "scenario"), item.stash.get(_DEEP, None)
    ) as world:
        item.stash[_WORLD] = world
        yield world.emulator
        del item.stash[_WORLD]


@pytest.fixture(autouse=True)
def _emulator_first(request: pytest.FixtureRequest) -> None:
    """Set the environment before a fixture of the user's builds a client from it."""
    item = request.node
    # `explore` parametrizes this fixture.
    explored = hasattr(request, "param") or (
        _DEEP in item.stash and markers.closest(item, "explore")
    )
    if not explored and markers.closest(item, "explore"):
        with markers.may_be_the_projects(item, "explore"):
            pytest.fail("explore cannot repeat a unittest method; use a function", pytrace=False)
    needed = (
        explored
        or "agents_emulator" in request.fixturenames
        or markers.closest(item, "scenario")
        or request.config.getini("emulator_autostart")
    )
    if needed or "emulator" in request.fixturenames:
        is_ours = short_name.is_ours(request)
        if needed or is_ours:
            with markers.may_be_the_projects(item, "scenario"):
                request.getfixturevalue("agents_emulator")
        if is_ours:
            request.getfixturevalue("emulator")  # The project may have extended it.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    deep = item.stash.get(_DEEP, None)
    with deep.judging() if deep else nullcontext():
        try:
            yield
        finally:  # What an agent's function has raised is the cause of the test's own failure.
            if world := item.stash.get(_WORLD, None):
                world.raise_from_functions()
    if not deep and world and (problems := world.problems()):
        pytest.fail(problems, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (world := item.stash.get(_WORLD, None)):
        report.sections.append(("emulator", world.emulator.report()))
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """What each deep exploration that passed has covered. One that failed says so in its report."""
    passed = terminalreporter.stats.get("passed", ())
    told = [(r, text) for r in passed for name, text in r.sections if name == "emulator: explore"]
    if told:
        terminalreporter.section("emulator: explore")
    for report, text in told:
        terminalreporter.line(f"{report.nodeid}: {text}")


def pytest_enter_pdb(config: pytest.Config) -> None:
    if server := config.stash.get(_SERVER, None):
        server.observer.entered_pdb.set()


def _is_unittest(item: pytest.Function) -> bool:
    unittest = sys.modules.get("unittest")
    return bool(unittest and item.cls and issubclass(item.cls, unittest.TestCase))


def _restart_timeout(item: pytest.Item) -> None:
    """pytest-timeout's limit is meant for one run of a test, not for a hundred."""
    if (settings := item.stash.get(_TIMEOUT, None)) and not settings.func_only:
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)


def _shared_server(config: pytest.Config) -> SharedServer:
    if _SERVER not in config.stash or not config.stash[_SERVER].is_usable:
        package_name.require_ours()
        from emulator.testing.fixture import SharedServer

        config.stash[_SERVER] = server = SharedServer(config)
        config.add_cleanup(server.close)
    return config.stash[_SERVER]
