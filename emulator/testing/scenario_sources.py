"""What a test may give as a scenario, and the bundles that carry it to the server."""

import os
from collections.abc import Iterable, Mapping
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, TypeGuard

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.scenario.bundles import bundle_of, chain_of_data, chains_of
from emulator.scenario.folders import DISK
from emulator.scenario.loading import ConfigFile, Source
from emulator.scenario.nodes import to_data
from emulator.testing.control_client import EmulatorError

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any]

_DICT_NAME = "scenario"


def bundles_for(
    scenarios: Iterable[ScenarioSource], exclude: str | Iterable[str] = ()
) -> list[Json]:
    return [bundle_of(chain) for chain in chains_for(scenarios, exclude)]


def chains_for(
    scenarios: Iterable[ScenarioSource], exclude: str | Iterable[str] = (), folder: Path = Path()
) -> list[list[Source]]:
    """The files that a dict names are looked for in `folder`."""
    patterns = [exclude] if isinstance(exclude, str) else list(map(str, exclude))
    chains = []
    try:
        # Paths are searched together, so that files of one stem are told apart.
        for are_paths, group in groupby(_named_apart(scenarios), is_path):
            if are_paths:
                chains += chains_of((Path(each) for each in group), patterns)  # type: ignore[arg-type]
            else:
                chains += (chain_of_data(_source(each), folder) for each in group)
    except ScenarioError as error:
        raise EmulatorError(str(error)) from None
    return chains


def config_in(path: str | os.PathLike[str]) -> Any:
    """The agent's config that this file holds."""
    try:
        config = ConfigFile.at(Path(path), DISK)
    except OSError as error:
        raise EmulatorError(f"the config file {quoted(str(path))}: {error.strerror}") from None
    except ScenarioError as error:
        raise EmulatorError(str(error)) from None
    if config.errors:
        raise EmulatorError(str(ScenarioError(config.errors)))
    return to_data(config.nodes)


def _named_apart(scenarios: Iterable[ScenarioSource]) -> list[ScenarioSource]:
    """Dicts without a name would replace each other, so all but the last are numbered.

    So is the last, if a file has their name. What a dict extends is still replaced by that dict.
    """
    given = list(scenarios)
    unnamed = [(i, s) for i, s in enumerate(given) if isinstance(s, Mapping) and "name" not in s]
    stems = (Path(s).stem for s in given if is_path(s))
    if unnamed and _DICT_NAME in stems:
        unnamed.append(unnamed[-1])
    for number, ((index, scenario), (_, following)) in enumerate(pairwise(unnamed), 1):
        if following.get("extends") != _DICT_NAME:
            given[index] = {**scenario, "name": f"{_DICT_NAME}-{number}"}
    return given


def is_path(scenario: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(scenario, str | os.PathLike)


def _source(scenario: object) -> Source:
    if not isinstance(scenario, Mapping):
        raise EmulatorError(f"expected a scenario's path or a dict, not {scenario!r}")
    return Source.from_data(dict(scenario), "<dict>", _DICT_NAME)
