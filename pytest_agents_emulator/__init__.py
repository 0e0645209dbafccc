"""The pytest plugin's hooks. The work is in `emulator.testing.fixture`.

pytest imports this in every run, also in a project that has a package `emulator` of its own. So it
stands outside ours, and imports ours only for a test that needs it, after `require_ours`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from pytest_agents_emulator import (
    exploring,
    judging,
    markers,
    package_name,
    reporting,
    short_name,
    stash,
)

if TYPE_CHECKING:
    from emulator.testing.fixture import SharedServer
    from emulator.testing.handle import Emulator

_SERVER: pytest.StashKey[SharedServer] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    short_name.offer(pluginmanager)
    pluginmanager.register(judging)
    pluginmanager.register(exploring)
    pluginmanager.register(reporting)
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


@pytest.fixture
def agents_emulator(request: pytest.FixtureRequest) -> Iterator[Emulator]:
    """A fresh world on a local emulator of Claude Managed Agents, which the SDK is pointed at."""
    item = request.node
    with _shared_server(request.config).world_for(
        item, markers.every(item, "scenario"), item.stash.get(stash.EXPLORED, None)
    ) as world:
        item.stash[stash.WORLD] = world
        yield world.emulator


@pytest.fixture(autouse=True)
def _emulator_first(request: pytest.FixtureRequest) -> None:
    """Set the environment before a fixture of the user's builds a client from it."""
    item = request.node
    explored = stash.EXPLORED in item.stash and markers.closest(item, "explore")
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


def pytest_enter_pdb(config: pytest.Config) -> None:
    if server := config.stash.get(_SERVER, None):
        server.observer.entered_pdb.set()


def _shared_server(config: pytest.Config) -> SharedServer:
    if _SERVER not in config.stash or not config.stash[_SERVER].is_usable:
        package_name.require_ours()
        from emulator.testing.fixture import SharedServer

        config.stash[_SERVER] = server = SharedServer(config)
        config.add_cleanup(server.close)
    return config.stash[_SERVER]
