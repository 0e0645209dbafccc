"""The pytest plugin's hooks. pytest imports this in every run, so the work is in `fixture`."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from emulator.testing.fixture import FixtureWorld, SharedServer
    from emulator.testing.handle import Emulator

_SERVER: pytest.StashKey[SharedServer] = pytest.StashKey()
_WORLD: pytest.StashKey[FixtureWorld] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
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
    if early_config.getini("emulator_autostart"):
        _shared_server(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "scenario(*paths_or_dicts, fail_on=[], **settings): load scenarios into the emulator.",
    )
    config.addinivalue_line(
        "markers", "explore(n, cuts=False): repeat under n seeds, each with its own quirks."
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("explore"):
        from emulator.testing.explore_marker import plans

        drawn = plans(marker, metafunc.config)
        ids = [f"seed{each.seed}" for each in drawn]
        metafunc.parametrize("_emulator_first", drawn, ids=ids, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if not isinstance(item, pytest.Function) or not hasattr(item, "callspec"):
        return None
    if not item.get_closest_marker("explore"):
        return None
    from emulator.testing.explore_marker import run

    run(item, nextitem)
    return True


@pytest.fixture
def emulator(request: pytest.FixtureRequest) -> Iterator[Emulator]:
    """A fresh world on a local emulator of Claude Managed Agents, which the SDK is pointed at."""
    with _shared_server(request.config).world_for(request.node) as world:
        request.node.stash[_WORLD] = world
        yield world.emulator
        del request.node.stash[_WORLD]


@pytest.fixture(autouse=True)
def _emulator_first(request: pytest.FixtureRequest) -> None:
    """Set the environment before a fixture of the user's builds a client from it."""
    # `explore` parametrizes this fixture.
    explored = hasattr(request, "param")
    if not explored and request.node.get_closest_marker("explore"):
        pytest.fail("explore cannot repeat a unittest method; use a function", pytrace=False)
    marked = explored or request.node.get_closest_marker("scenario")
    if marked or "emulator" in request.fixturenames or request.config.getini("emulator_autostart"):
        request.getfixturevalue("emulator")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if (world := item.stash.get(_WORLD, None)) and (problems := world.problems()):
        pytest.fail(problems, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (world := item.stash.get(_WORLD, None)):
        report.sections.append(("emulator", world.emulator.report()))
    return report


def pytest_enter_pdb(config: pytest.Config) -> None:
    if server := config.stash.get(_SERVER, None):
        server.observer.entered_pdb.set()


def _shared_server(config: pytest.Config) -> SharedServer:
    if _SERVER not in config.stash:
        from emulator.testing.fixture import SharedServer

        config.stash[_SERVER] = server = SharedServer(config)
        config.add_cleanup(server.close)
    return config.stash[_SERVER]
