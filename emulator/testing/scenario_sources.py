"""What a test may give as a scenario, and the bundles that carry it to the server."""

import os
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from emulator.base.errors import ScenarioError
from emulator.base.wire import Json
from emulator.scenario.bundles import bundle_of_data, bundles_of
from emulator.scenario.loading import Source
from emulator.testing.control_client import EmulatorError

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any]


def bundles_for(
    scenarios: Iterable[ScenarioSource], exclude: str | Iterable[str] = (), folder: Path = Path()
) -> list[Json]:
    """The config files that a dict names are looked for in `folder`."""
    patterns = [exclude] if isinstance(exclude, str) else list(map(str, exclude))
    bundles = []
    try:
        # Paths are searched together, so that files of one stem are told apart.
        for is_path, group in groupby(scenarios, lambda each: isinstance(each, str | os.PathLike)):
            if is_path:
                bundles += bundles_of((Path(each) for each in group), patterns)  # type: ignore[arg-type]
            else:
                bundles += (bundle_of_data(_source(each), folder) for each in group)
    except ScenarioError as error:
        raise EmulatorError(str(error)) from None
    return bundles


def _source(scenario: object) -> Source:
    if not isinstance(scenario, Mapping):
        raise EmulatorError(f"expected a scenario's path or a dict, not {scenario!r}")
    return Source.from_data(dict(scenario), "<dict>", "scenario")
