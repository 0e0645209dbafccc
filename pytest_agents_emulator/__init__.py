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
    worlds,
)

if TYPE_CHECKING:
    from emulator.testing.handle import Emulator


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    short_name.offer(pluginmanager)
    pluginmanager.register(worlds)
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
            worlds.shared_server(early_config)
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
    with worlds.world_of(item).for_test(item.stash.get(stash.EXPLORED, None)) as emulator:
        yield emulator
        worlds.note_fixtures_asked_by_name(request)


@pytest.fixture(autouse=True)
def _emulator_first(request: pytest.FixtureRequest) -> None:
    """Set the environment before a fixture of the user's builds a client from it."""
    item = request.node
    if markers.closest(item, "explore") and stash.EXPLORED not in item.stash:
        with markers.may_be_the_projects(item, "explore"):
            pytest.fail("explore cannot repeat a unittest method; use a function", pytrace=False)
    if stash.WORLD in item.stash:
        with markers.may_be_the_projects(item, "scenario"):
            request.getfixturevalue("agents_emulator")
        if short_name.is_ours(request):
            request.getfixturevalue("emulator")  # The project may have extended it.
