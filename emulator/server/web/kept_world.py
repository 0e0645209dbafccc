"""The world that a server keeps in its state file."""

from pathlib import Path

from emulator.engine import scheduler
from emulator.server.web.driver import UnsavedError
from emulator.server.web.state_file import StateFile, StateFileError
from emulator.world.saving.keeper import Keeper
from emulator.world.world import Setup, World


class KeptWorld:
    _keeper: Keeper
    """That of the world last restored."""

    def __init__(self, path: Path) -> None:
        """Raises `StateFileError` for a file that cannot be used."""
        self._file = StateFile(path)

    def restore(self, name: str, setup: Setup) -> World:
        self._keeper = Keeper(name, setup, self._file)
        return self._keeper.world

    def catch_up(self) -> None:
        self._keeper.catch_up()

    def save(self) -> None:
        """If this raises, the world's streams have ended, and the world must not be used again."""
        world = self._keeper.world
        try:
            self._keeper.save()
        except Exception as error:
            if isinstance(error, StateFileError):
                world.findings.error("state_not_saved", problem := str(error))
            else:
                problem = scheduler.report_bug(world.runtime, error)
            refusal = UnsavedError(f"{problem}; the world is back at what was last saved")
            self._keeper.close()
            world.close(str(refusal))
            raise refusal from None

    def empty(self) -> None:
        try:
            self._file.empty()
        except StateFileError as error:
            raise UnsavedError(str(error)) from None
        self._keeper.close()

    def close(self) -> None:
        self._keeper.close()
        self._file.close()
