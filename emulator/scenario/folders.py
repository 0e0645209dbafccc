"""Listing the files that may be scenarios or locks, on this machine's disk or on a client's."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from emulator.base.errors import Problem, Where
from emulator.scenario.reader import MAX_BYTES

SUFFIXES = (".yaml", ".yml", ".json")
LOCK_NAME = "claude-lock.json"

# A ConfigMap keeps each version of its files in a folder whose name starts with two dots.
_NEVER_SEARCHED = ("node_modules/", "__pycache__/", ".git/", "./", "..")


class Files(Protocol):
    """Both methods raise `OSError` as the operating system would."""

    @property
    def cwd(self) -> Path:
        """The folder from which relative paths start."""

    def content(self, path: Path) -> bytes: ...

    def entries(self, path: Path) -> tuple[str, ...]:
        """The names in a folder. The name of a subfolder ends in a slash."""


class Disk:
    @property
    def cwd(self) -> Path:
        return Path.cwd()

    def content(self, path: Path) -> bytes:
        with _refusing_null_characters(), path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # One more shows that it is too large.

    def entries(self, path: Path) -> tuple[str, ...]:
        with _refusing_null_characters(), os.scandir(path) as entries:
            return tuple(filter(None, map(_listed_name, entries)))


DISK = Disk()


@contextmanager
def _refusing_null_characters() -> Iterator[None]:
    try:
        yield
    except ValueError:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL)) from None


def _listed_name(entry: os.DirEntry[str]) -> str | None:
    """A link to a folder may lead in a circle, or to files that the search finds anyway.

    It can do neither if it leads into a hidden folder beside it, as a ConfigMap's links do.
    """
    if not entry.is_symlink():
        return f"{entry.name}/" if entry.is_dir() else entry.name if entry.is_file() else None
    if not os.path.isdir(entry):  # noqa: PTH112 (these two never raise)
        return entry.name if os.path.isfile(entry) else None  # noqa: PTH113
    target, folder = Path(entry).resolve(), Path(entry).parent.resolve()
    steps = target.relative_to(folder).parts if target.is_relative_to(folder) else ()
    return f"{entry.name}/" if steps and steps[0].startswith(".") else None


@dataclass
class Listing:
    paths: dict[Path, bool] = field(default_factory=dict)
    """In order, each with whether it was asked for by name, and not just found in a folder."""
    problems: list[Problem] = field(default_factory=list)


def list_files(
    paths: Iterable[Path],
    exclude: Iterable[str] = (),
    files: Files = DISK,
    *,
    hidden_too: bool = True,
) -> Listing:
    """The paths, with each folder replaced by its locks, or else by its YAML and JSON files.

    A pattern in `exclude` is matched against the end of each path that is found.
    """
    listing, exclude = Listing(), list(exclude)
    for path in paths:
        search = _Search(exclude, files)
        try:
            found = dict.fromkeys(search.files_in(path, hidden_too=hidden_too), False)
        except OSError:  # Reading it then says what is wrong, unless it is a file.
            found = {path: True}
        listing.problems += search.problems
        for each, is_named in found.items():
            listing.paths[each] = listing.paths.pop(each, False) or is_named
    return listing


class _Search:
    def __init__(self, exclude: Iterable[str], files: Files) -> None:
        self._files = files
        self._excluded = [each for each in exclude if Path(each).parts]
        self._hidden: list[Path] = []
        self.problems: list[Problem] = []

    def files_in(self, folder: Path, *, hidden_too: bool) -> list[Path]:
        """A lock in a hidden folder counts only if none is in sight, since it is often a copy."""
        found = list(self._visible(folder))
        problems, self.problems = self.problems, []
        locks = [path for path in found if path.name == LOCK_NAME]
        if hidden_too and not locks:
            for hidden in self._hidden:  # The list grows as it is searched.
                with suppress(OSError):
                    locks += [path for path in self._visible(hidden) if path.name == LOCK_NAME]
        self.problems = [] if locks else problems
        return locks or found

    def _visible(self, folder: Path) -> Iterator[Path]:
        names = self._files.entries(folder)
        if "pyvenv.cfg" in names:  # A virtual environment.
            return
        for name in sorted(names, key=lambda name: name.rstrip("/")):
            if name.startswith(_NEVER_SEARCHED) or not name.lower().endswith(("/", *SUFFIXES)):
                continue
            path, is_folder = folder / name, name.endswith("/")
            if any(map(path.match, self._excluded)):
                continue
            if name.startswith("."):
                self._hidden += [path] * is_folder
            elif not is_folder:
                yield path
            else:
                try:
                    yield from self._visible(path)
                except OSError as error:
                    self.problems.append(_unsearchable(path, error))


def neighbours(path: Path, files: Files = DISK) -> list[Path]:
    """The YAML and JSON files in the file's folder, any of which it may extend."""
    try:
        names = sorted(files.entries(path.parent))
    except OSError:
        return []
    wanted = (name for name in names if name.lower().endswith(SUFFIXES) and name[0] != ".")
    return [path.parent / name for name in wanted]


def _unsearchable(folder: Path, error: OSError) -> Problem:
    advice = f"make it readable, or skip it with --exclude {folder.name}"
    return Problem(Where(str(folder), 0), f"this folder cannot be read: {error.strerror}; {advice}")
