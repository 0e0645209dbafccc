"""The marker `scenario`: what a test's world starts with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

from emulator.base.errors import ScenarioError
from emulator.base.text import suggest
from emulator.judging.judge import warning_codes
from emulator.scenario.bundles import bundle_of
from emulator.testing.control_client import EmulatorError
from emulator.testing.handle import Emulator
from emulator.testing.scenario_sources import ScenarioSource, chains_for, is_path


@dataclass(frozen=True)
class Start:
    """What a test's markers say, all together."""

    settings: dict[str, Any] = field(default_factory=dict)
    bundles: list[dict[str, Any]] = field(default_factory=list)
    fail_on: list[str] = field(default_factory=list)
    passthrough: list[str] = field(default_factory=list)

    def apply(self, emulator: Emulator) -> None:
        emulator.configure(**self.settings)
        # A scenario may name agents that have no entry, since the test's functions come later.
        emulator._load([bundle | {"functions_follow": True} for bundle in self.bundles])


def read_markers(item: pytest.Item, markers: list[pytest.Mark]) -> Start:
    settings: dict[str, Any] = {k: v for marker in markers for k, v in marker.kwargs.items()}
    passthrough = _urls(settings.pop("passthrough", []))
    named = settings.pop("fail_on", [])
    try:
        fail_on = sorted(warning_codes([named] if isinstance(named, str) else map(str, named)))
    except (TypeError, ValueError) as error:
        raise EmulatorError(f"fail_on: {error}") from None
    scenarios = [_locate(each, item) for marker in markers for each in marker.args]
    chains = chains_for(scenarios, folder=item.path.parent)
    return Start(settings, list(map(bundle_of, chains)), fail_on, passthrough)


@contextmanager
def failing_the_test() -> Iterator[None]:
    """A mistake in a marker is reported without our traceback."""
    try:
        yield
    except (EmulatorError, ScenarioError) as error:
        raise pytest.fail.Exception(f"emulator: {error}", pytrace=False) from None


def _urls(given: object) -> list[str]:
    urls = list(given) if isinstance(given, list | tuple | set) else [given]
    for each in urls:
        with suppress(ValueError):  # From a port that is no number.
            parts = urlsplit(str(each))
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                continue
        raise EmulatorError(f"passthrough: expected an http or https URL, not {each!r}")
    return list(map(str, urls))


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
