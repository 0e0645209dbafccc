"""`serve --watch`: saved scenarios and definitions reach every world, present and future."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from emulator.base.errors import Problem, ScenarioError
from emulator.base.text import quoted
from emulator.cli.console import Console
from emulator.scenario.discovery import Found, find_scenarios
from emulator.scenario.folders import LOCK_NAME, list_files, neighbours
from emulator.scenario.loading import full_name
from emulator.scenario.model import Scenario
from emulator.server.web.replies import logger
from emulator.server.web.saves import Save
from emulator.server.web.worlds import Worlds
from emulator.world.scenarios.files import build_checked
from emulator.world.world import Setup

# Polled, because a folder that is mounted into a container often gives no notifications.
_POLL_SECONDS = 0.15


class _Stamp(NamedTuple):
    saved_at: int
    size: int
    inode: int


@dataclass
class _Attempt:
    """A scenario that has been read again."""

    found: Found
    scenario: Scenario | None = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


class Watcher:
    def __init__(self, paths: Sequence[Path], exclude: Sequence[str], console: Console) -> None:
        """Make the watcher before the files are first read, so that no save falls in between."""
        self._paths, self._exclude, self._console = paths, exclude, console
        self._found = find_scenarios(paths, exclude)
        self._names = {each.path: each.chain[0].name for each in self._found if each.chain}
        """What each file's scenario is loaded as."""
        self._stamps = self._look()
        self._in_use = {path: stamp.saved_at for path, stamp in self._stamps.items()}
        self._broken: set[Path] = set()
        """The files whose latest save is not in use."""
        self._numbers = count(1)

    async def run(self, worlds: Worlds) -> None:
        self.record_start(worlds)
        previous = self._stamps
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                stamps = self._look()
                if stamps == previous != self._stamps:  # Changed, and no longer being written.
                    await self.refresh(worlds)
                previous = stamps
            except Exception:
                logger.exception("a reload failed inside the emulator")

    def record_start(self, worlds: Worlds) -> None:
        """Show the inspector the files that were too broken to be loaded at the start."""
        whole = {s.name for s in worlds.setup.scenarios if not (s.project and s.project.left_out)}
        skipped = {each.path for each in self._found if self._names.get(each.path) not in whole}
        failed = [each for each in self._read(skipped, worlds.setup) if each.problems]
        at_fault = {Path(problem.where.file) for each in failed for problem in each.problems}
        for path in at_fault | skipped:
            self._in_use.pop(path, None)
        self._record(at_fault, failed, worlds.saves)

    async def refresh(self, worlds: Worlds) -> None:
        """Load what has been saved since the last time."""
        before, self._stamps = self._stamps, self._look()
        self._found = find_scenarios(self._paths, self._exclude)
        self._stamps = self._look() | self._stamps  # It may have found more config files.
        saved = {p for p in {*before, *self._stamps} if before.get(p) != self._stamps.get(p)}
        attempts = self._read(saved, worlds.setup)
        self._announce_problems(attempts)
        # A saved one comes after those that merely extend it, to be preferred.
        for each in sorted(attempts, key=lambda each: each.found.path in saved):
            if each.scenario:
                self._load(each.found.path, each.scenario, worlds)
        self._record(saved, attempts, worlds.saves)
        await worlds.run_to_rest()

    def _read(self, saved: set[Path], setup: Setup) -> list[_Attempt]:
        """The scenarios that the saves affect. None is built on a file that is broken."""
        loaded = {scenario.name: scenario for scenario in setup.scenarios}
        attempts: list[_Attempt] = []
        for found in self._found:
            fresh = [each.scenario.name for each in attempts if each.scenario]
            has_fresh_base = found.chain and full_name(found.chain[-1].extends or "", fresh)
            is_renamed = found.chain and found.chain[0].name != self._names.get(found.path)
            is_affected = found.parts & (saved | self._broken) or has_fresh_base or is_renamed
            if is_affected or not found.parts:  # A folder that cannot be read has none.
                attempts.append(attempt := _attempt(found, loaded, setup))
                if attempt.scenario:
                    loaded[attempt.scenario.name] = attempt.scenario
        # One that extends a broken file may replace the very part that is broken, and seem sound.
        served = {each.path for each in self._found}
        faults = {each.found.path: each.problems for each in attempts if each.problems}
        for problem in [problem for problems in faults.values() for problem in problems]:
            if (path := Path(problem.where.file)) not in served:
                faults.setdefault(path, []).append(problem)
        for each in attempts:
            if each.scenario and (at_fault := sorted(each.found.parts & faults.keys())):
                each.scenario, each.problems = None, faults[at_fault[0]]
        return attempts

    def _announce_problems(self, attempts: list[_Attempt]) -> None:
        for warning in _merged(each.warnings for each in attempts):
            self._console.say(warning.as_warning(), "yellow")
        if problems := _merged(each.problems for each in attempts):
            lines = [*map(str, problems), "the last good version stays in use"]
            self._console.say("\n".join(lines), "red")

    def _load(self, path: Path, scenario: Scenario, worlds: Worlds) -> None:
        former, self._names[path] = self._names.get(path), scenario.name
        given_up = None if former in self._names.values() else former
        worlds.load(scenario, in_place_of=given_up)
        self._console.note(f"loaded {quoted(scenario.name)} for new sessions", "green")
        for line in scenario.project.report if scenario.project else ():
            self._console.note(line)

    def _record(self, saved: set[Path], attempts: list[_Attempt], saves: dict[str, Save]) -> None:
        """A scenario that a good save of its base has broken gets an entry too."""
        files, self._broken = saved | self._broken, set()
        taken = {part for each in attempts if each.scenario for part in each.found.parts}
        files |= {
            each.found.path
            for each in attempts
            if each.problems and each.found.parts & files & self._stamps.keys() <= taken
        }
        for path in sorted(files, key=lambda path: (path in saved, path)):
            saves.pop(str(path), None)
            users = [each for each in attempts if path in each.found.parts]
            if not users or path not in self._stamps:
                continue
            names = [each.scenario.name for each in users if each.scenario]
            saved_at = self._stamps[path].saved_at
            if names:
                self._in_use[path] = saved_at
            else:
                self._broken.add(path)
            saves[str(path)] = Save(
                str(path),
                next(self._numbers),
                saved_at,
                problems=[] if names else _merged(each.problems for each in users),
                warnings=_merged(each.warnings for each in users),
                loaded=names,
                in_use=self._in_use.get(path),
            )

    def _look(self) -> dict[Path, _Stamp]:
        # A folder with a lock is a whole repository, which would take too long to search so often.
        locks = [each.path for each in self._found if each.path.name == LOCK_NAME]
        searched = [p for p in self._paths if not any(lock.is_relative_to(p) for lock in locks)]
        listed = list_files(searched, self._exclude, hidden_too=False).paths
        # A file may come to extend one beside it that is not served itself.
        beside = [
            each for path, is_named in listed.items() if is_named for each in neighbours(path)
        ]
        stamps = {}
        for path in {*listed, *beside, *(part for each in self._found for part in each.parts)}:
            with contextlib.suppress(OSError, ValueError):
                status = path.stat()
                stamps[path] = _Stamp(status.st_mtime_ns // 1000, status.st_size, status.st_ino)
        return stamps


def _attempt(found: Found, loaded: dict[str, Scenario], setup: Setup) -> _Attempt:
    try:
        scenario = build_checked(found.whole_chain(), loaded, setup.overrides)
    except ScenarioError as error:
        return _Attempt(found, None, error.problems, error.warnings)
    return _Attempt(found, scenario, warnings=scenario.warnings)


def _merged(lists: Iterable[list[Problem]]) -> list[Problem]:
    return sorted({problem for problems in lists for problem in problems})
