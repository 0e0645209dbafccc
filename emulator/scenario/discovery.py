"""Reading scenario files, with the files that they extend and those that they name as a config."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical, nearest, quoted, suggest
from emulator.scenario.folders import DISK, LOCK_NAME, Files, list_files, neighbours
from emulator.scenario.loading import ConfigFile, Source
from emulator.scenario.model import NEED_NO_AGENTS, Document
from emulator.scenario.projects.documents import DefinitionFile
from emulator.scenario.projects.reading import read_project


@dataclass
class Found:
    """A scenario file or a lock, or else a folder that cannot be searched."""

    path: Path
    chain: list[Source] = field(default_factory=list)
    """The file, followed by those beside it that it extends, as far as they could be read."""
    problems: list[Problem] = field(default_factory=list)
    """Why the chain is not whole."""
    parts: set[Path] = field(default_factory=set)
    """Every file that the scenario or project is made of, readable or not."""

    def whole_chain(self) -> list[Source]:
        if self.problems:
            raise ScenarioError(self.problems)
        return self.chain


def find_scenarios(
    paths: Iterable[Path], exclude: Iterable[str] = (), files: Files = DISK
) -> list[Found]:
    """What is at these paths. Locks come first, since scenarios may rely on their agents."""
    listing = list_files(paths, exclude, files)
    locks = [path for path, is_named in listing.paths.items() if _is_lock(path, is_named, files)]
    read = [read_scenario(path, files) for path in listing.paths if path not in locks]
    configs = {
        _absolute(Path(source.file).parent / name)
        for each in read
        for source in each.chain
        for name in source.config_names
    }
    scenarios = [
        each for each in read if listing.paths[each.path] or _absolute(each.path) not in configs
    ]
    for each in scenarios:
        if not listing.paths[each.path]:
            _note_if_stray(each, files)
    _tell_apart(scenarios)
    unsearchable = (Found(Path(each.where.file), problems=[each]) for each in listing.problems)
    return [*unsearchable, *(_read_lock(path, files) for path in locks), *scenarios]


def _is_lock(path: Path, is_named: bool, files: Files) -> bool:
    """`ant apply` can be told to give its lock another name, which no search would find."""
    if is_named and path.name != LOCK_NAME and path.suffix.lower() == ".json":
        with suppress(ScenarioError):
            keys = _read(path, files).nodes
            return "resources" in keys and "agents" not in keys
    return path.name == LOCK_NAME


def _read_lock(path: Path, files: Files) -> Found:
    try:
        project = read_project(path, files)
    except ScenarioError as error:
        return Found(path, problems=error.problems, parts={path})
    return Found(path, [Source.from_project(project)], parts=project.snapshot.paths)


def read_scenario(path: Path, files: Files = DISK) -> Found:
    found, paths = Found(path, parts={path}), [path]
    try:
        while True:
            source = _read(paths[-1], files)
            add_source(found, source, paths[-1].parent, files)
            base = source.extends
            if not base or not (beside := _beside(paths[-1], canonical(base), files)):
                break
            if beside in paths:
                circle = " -> ".join(each.name for each in [*paths, beside])
                raise ScenarioError.at(base.where, f"scenarios extend each other: {circle}")
            paths.append(beside)
            found.parts.add(beside)
    except ScenarioError as error:
        found.problems += error.problems
    return found


def add_source(found: Found, source: Source, folder: Path, files: Files) -> None:
    """Add the source to the chain, with the config files that it names."""
    configs = {}
    for name in source.config_names:
        found.parts.add(path := folder / name)
        try:
            config = configs[str(name)] = ConfigFile.at(path, files)
            found.parts |= config.snapshot.paths if config.snapshot else set()
        except OSError as error:
            message = f"the config file {quoted(str(path))}: {_unreadable(path, error, files)}"
            found.problems.append(Problem(name.where, message))
        except ScenarioError as error:
            found.problems += error.problems
            found.parts |= {Path(each.where.file) for each in error.problems}
    found.chain.append(source.with_configs(configs))


def _read(path: Path, files: Files) -> Source:
    try:
        return Source.from_bytes(files.content(path), str(path), path.stem)
    except OSError as error:
        raise ScenarioError.at(Where(str(path), 0), _unreadable(path, error, files)) from None


def _unreadable(path: Path, error: OSError, files: Files) -> str:
    if not isinstance(error, FileNotFoundError):
        return f"cannot be read: {error.strerror}"
    siblings = [each.name for each in neighbours(path, files)]
    return "no such file" + (f"; {suggest(path.name, siblings)}" if siblings else "")


def with_stem(folder: Path, name: str, files: Files) -> Path | None:
    """The scenario file of this name in the folder, which is found without reading any."""
    candidates = neighbours(folder / "any", files)
    return next((each for each in candidates if canonical(each.stem) == name), None)


def _beside(path: Path, name: str, files: Files) -> Path | None:
    siblings = [each for each in neighbours(path, files) if each.name != path.name]
    by_stem = next((each for each in siblings if canonical(each.stem) == name), None)
    return by_stem or next((each for each in siblings if _stated_name(each, files) == name), None)


def _stated_name(path: Path, files: Files) -> str | None:
    with suppress(ScenarioError):
        source = _read(path, files)
        is_config = "model" in source.nodes  # Its `name` is an agent's.
        return None if source.errors or is_config else source.name
    return None


def _absolute(path: Path) -> str:
    """`Path.resolve` would look at the disk, which may not be the client's."""
    return canonical(os.path.abspath(path))  # noqa: PTH100


def _note_if_stray(found: Found, files: Files) -> None:
    """A `package.json` gets one error that says what to do, and not one for each of its keys."""
    advice = (
        f"a folder search reads every YAML and JSON file: skip it with --exclude {found.path.name}"
    )
    if not found.chain:
        with suppress(OSError):
            if b"agents" not in files.content(found.path).replace(b"\0", b""):
                unsure = f"; if this is no scenario, {advice}"
                found.problems = [replace(p, message=p.message + unsure) for p in found.problems]
        return
    keys = [nearest(key, Document.keys(), cutoff=0.75) for key in found.chain[0].nodes]
    may_lack_agents = not {"extends", *NEED_NO_AGENTS}.isdisjoint(keys)
    has_mostly_our_keys = keys.count(None) * 2 < len(keys)  # A tsconfig.json has `extends` too.
    if {"agents", "messages"}.isdisjoint(keys) and not (may_lack_agents and has_mostly_our_keys):
        if DefinitionFile(found.chain[0].nodes, None, []).kind(found.path):
            advice = f"if it is for `ant apply`, its {LOCK_NAME} is missing; otherwise, {advice}"
        message = f'not a scenario, since it has no "agents"; {advice}'
        found.chain, found.problems = [], [Problem(Where(str(found.path), 0), message)]


def _tell_apart(scenarios: list[Found]) -> None:
    """Files of one stem are named by as much of their paths as makes the names differ."""
    by_stem: dict[str, list[Found]] = defaultdict(list)
    for each in scenarios:
        if not each.chain or "name" not in each.chain[0].nodes:
            by_stem[canonical(each.path.stem)].append(each)
    for stem, alike in by_stem.items():
        folders = [Path(_absolute(each.path)).parent.parts[1:] for each in alike]
        if len(set(folders)) == 1:
            continue
        depth = 1
        while len({each[-depth:] for each in folders}) < len(set(folders)):
            depth += 1
        for each, folder in zip(alike, folders, strict=True):
            if each.chain:
                each.chain[0] = replace(each.chain[0], name="/".join([*folder[-depth:], stem]))
