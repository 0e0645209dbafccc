"""`serve --watch`: saved scenario files reach every world, present and future."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError
from emulator.base.text import canonical, quoted
from emulator.cli.console import Console
from emulator.scenario.loading import neighbours, read_chain, scenario_files
from emulator.scenario.model import Scenario
from emulator.server.web.replies import logger
from emulator.server.web.worlds import Worlds
from emulator.world.scenarios.files import build_checked

# Polled, because a folder that is mounted into a container often gives no notifications.
_POLL_SECONDS = 0.15

_Stamps = dict[Path, tuple[int, int, int]]


class Watcher:
    def __init__(self, paths: Sequence[Path], console: Console) -> None:
        """Make it before the files are first read, so that no save falls in between."""
        self._paths, self._console = paths, console
        self._stamps = self._look()

    async def run(self, worlds: Worlds) -> None:
        previous = self._stamps
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                stamps = self._look()
                if stamps == previous != self._stamps:  # Changed, and no longer being written.
                    await self._refresh(worlds)
                previous = stamps
            except OSError:
                pass  # A folder went while it was being listed.
            except Exception:
                logger.exception("a reload failed inside the emulator")

    async def _refresh(self, worlds: Worlds) -> None:
        """Load what has been saved since the last time."""
        before, self._stamps = self._stamps, self._look()
        saved = {path for path, stamp in self._stamps.items() if before.get(path) != stamp}
        for scenario in self._read(saved, worlds.setup.scenarios) if saved else ():
            others = (each for each in worlds.setup.scenarios if each.name != scenario.name)
            worlds.setup = replace(worlds.setup, scenarios=(*others, scenario))
            for driver in list(worlds.live.values()):
                driver.world.setup = worlds.setup
                driver.world.reload(scenario)
                await driver.run_to_rest()
            self._console.note(f"loaded {quoted(scenario.name)} for new sessions", "green")

    def _read(self, saved: set[Path], current: Sequence[Scenario]) -> list[Scenario]:
        """The sound scenarios that the saves affect. A saved one comes last, to be preferred."""
        loaded = {scenario.name: scenario for scenario in current}
        fresh: dict[Path, Scenario] = {}
        errors: set[Problem] = set()
        warnings: set[Problem] = set()
        for path in scenario_files(self._paths):
            try:
                chain = read_chain(path)
                base = loaded.get(canonical(chain[-1].extends or ""))
                if base in fresh.values() or any(Path(each.file) in saved for each in chain):
                    scenario = fresh[path] = build_checked(chain, loaded)
                    loaded[scenario.name] = scenario
                    warnings.update(scenario.warnings)
            except ScenarioError as error:
                errors.update(error.problems)
                warnings.update(error.warnings)
        for warning in sorted(warnings):
            self._console.say(warning.as_warning(), "yellow")
        if errors:
            lines = [*map(str, sorted(errors)), "the last good version stays in use"]
            self._console.say("\n".join(lines), "red")
        return [fresh[path] for path in sorted(fresh, key=saved.__contains__)]

    def _look(self) -> _Stamps:
        # A file may extend one beside it that is not served itself.
        beside = [each for path in self._paths if not path.is_dir() for each in neighbours(path)]
        stamps = {}
        for path in [*scenario_files(self._paths), *beside]:
            with contextlib.suppress(OSError):
                status = path.stat()
                stamps[path] = (status.st_mtime_ns, status.st_size, status.st_ino)
        return stamps
