"""The marker `scenario`: what a test's world starts with."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any

import pytest

from emulator.base.errors import ScenarioError
from emulator.base.text import suggest
from emulator.judging.judge import warning_codes
from emulator.scenario.bundles import bundle_of
from emulator.scenario.loading import Source
from emulator.scenario.settings import parse_settings
from emulator.testing.control_client import EmulatorError, as_received
from emulator.testing.handle import Emulator
from emulator.testing.scenario_sources import ScenarioSource, chains_for, is_path
from emulator.world.world import World


@dataclass(frozen=True)
class Start:
    """Its scenarios may name agents that have no entry, since the test's functions come later."""

    settings: list[dict[str, Any]]
    """The later override the earlier."""
    chains: list[list[Source]]
    fail_on: list[str]

    def apply(self, world: World) -> None:
        """To a world that no server has yet."""
        for each in filter(None, self.settings):
            world.configure(parse_settings(as_received(each), "<settings>"))
        for chain in self.chains:
            for warning in world.load_chain(chain, functions_follow=True).warnings:
                warnings.warn(str(warning), stacklevel=1)

    def send(self, emulator: Emulator) -> None:
        """The same over HTTP, to a world that is being served."""
        for each in self.settings:
            emulator.configure(**each)
        emulator._load([bundle_of(chain) | {"functions_follow": True} for chain in self.chains])


def read_markers(item: pytest.Item, markers: list[pytest.Mark]) -> Start:
    settings: dict[str, Any] = {k: v for marker in markers for k, v in marker.kwargs.items()}
    named = settings.pop("fail_on", [])
    try:
        fail_on = sorted(warning_codes([named] if isinstance(named, str) else map(str, named)))
    except (TypeError, ValueError) as error:
        raise EmulatorError(f"fail_on: {error}") from None
    scenarios = [_locate(each, item) for marker in markers for each in marker.args]
    chains = chains_for(scenarios, folder=item.path.parent)
    return Start([settings], chains, fail_on)


@contextmanager
def failing_the_test() -> Iterator[None]:
    """A mistake in a marker is reported without our traceback."""
    try:
        yield
    except (EmulatorError, ScenarioError) as error:
        raise pytest.fail.Exception(f"emulator: {error}", pytrace=False) from None


def _locate(scenario: ScenarioSource, item: pytest.Item) -> ScenarioSource:
    if not is_path(scenario):
        return scenario
    places = list(
        dict.fromkeys(base / scenario for base in (item.path.parent, item.config.rootpath))
    )
    for path in places:
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises if the name is too long)
            # Messages then give short paths, which a terminal can open.
            with suppress(ValueError):
                return path.relative_to(Path.cwd())
            return path
    nearby = [each.name for path in places for each in path.parent.glob(f"*{escape(path.suffix)}")]
    advice = f"; {suggest(places[0].name, nearby)}" if nearby else ""
    raise EmulatorError(f"no scenario at {' or '.join(map(str, places))}{advice}")
