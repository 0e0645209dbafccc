"""A bundle: one scenario with all the files that it needs, for a server that cannot see them."""

from collections.abc import Iterable
from pathlib import Path

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical
from emulator.base.wire import Json
from emulator.scenario.discovery import Found, add_source, find_scenarios, read_scenario, with_stem
from emulator.scenario.folders import DISK, Files
from emulator.scenario.loading import ConfigFile, Source
from emulator.scenario.nodes import to_data


def chains_of(
    paths: Iterable[Path], exclude: Iterable[str] = (), files: Files = DISK
) -> list[list[Source]]:
    """A chain for each lock and scenario at these paths, in the order in which to load them."""
    paths = list(paths)
    found = find_scenarios(paths, exclude, files)
    if problems := [problem for each in found for problem in each.problems]:
        raise ScenarioError(problems)
    if not found:
        where = Where(", ".join(map(str, paths)), 0)
        raise ScenarioError.at(where, "found no .yaml, .yml or .json file")
    return [each.chain for each in found]


def chain_of_data(source: Source, folder: Path = Path(), files: Files = DISK) -> list[Source]:
    """For a scenario that is no file. The files that it names are looked for in `folder`."""
    add_source(found := Found(folder), source, folder, files)
    base = source.extends and with_stem(folder, canonical(source.extends), files)
    return found.whole_chain() + (read_scenario(base, files).whole_chain() if base else [])


def bundle_of(chain: list[Source]) -> Json:
    """A chain is a scenario, followed by those that it extends."""
    return {"sources": [_sent(source) for source in chain]}


def _sent(source: Source) -> Json:
    sent = {"file": source.file, "name": source.name}
    if source.project:
        return sent | {"project": source.project.snapshot.view()}
    own = {"content": source.text or to_data(source.nodes)}
    configs = {name: _sent_config(config) for name, config in source.configs.items()}
    return sent | own | ({"configs": configs} if configs else {})


def _sent_config(config: ConfigFile) -> Json:
    if config.snapshot:
        return {"file": config.file, "project": config.snapshot.view()}
    return {"file": config.file, "content": config.text}
