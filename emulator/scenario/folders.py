"""Listing the files that may be scenarios, on this machine's disk or on a client's."""

import errno
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from emulator.base.errors import Problem, Where
from emulator.scenario.reader import MAX_BYTES

SUFFIXES = (".yaml", ".yml", ".json")


class Files(Protocol):
    """Both methods raise `OSError` as the operating system would."""

    def content(self, path: Path) -> bytes: ...

    def entries(self, path: Path) -> list[str]:
        """The names in a folder. Those of folders end in a slash."""


class Disk:
    def content(self, path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                return file.read(MAX_BYTES + 1)  # One more shows that it is too large.
        except ValueError:  # A null character.
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL)) from None

    def entries(self, path: Path) -> list[str]:
        with os.scandir(path) as entries:
            # A link to a folder is not followed, since it may lead in a circle.
            return [
                f"{each.name}/" if each.is_dir(follow_symlinks=False) else each.name
                for each in entries
                if each.is_dir(follow_symlinks=False) or os.path.isfile(each)  # noqa: PTH113
            ]


DISK = Disk()


@dataclass
class Listing:
    paths: dict[Path, bool] = field(default_factory=dict)
    """In order, each with whether it was asked for by name, and not just found in a folder."""
    problems: list[Problem] = field(default_factory=list)


def list_files(paths: Iterable[Path], exclude: Iterable[str] = (), files: Files = DISK) -> Listing:
    """The paths, with each folder replaced by the YAML and JSON files in it and below it.

    A pattern in `exclude` is matched against the end of each path that is found.
    """
    listing = Listing()
    skipped = ["node_modules", *(each for each in exclude if Path(each).parts)]

    def search(folder: Path) -> Iterator[Path]:
        for name in sorted(files.entries(folder), key=lambda name: name.rstrip("/")):
            path = folder / name
            if name.startswith(".") or any(map(path.match, skipped)):
                continue
            if name.endswith("/"):
                try:
                    yield from search(path)
                except OSError as error:
                    listing.problems.append(_unsearchable(path, error))
            elif path.suffix.lower() in SUFFIXES:
                yield path

    for path in paths:
        try:
            found = dict.fromkeys(search(path), False)
        except OSError:  # Reading it then says what is wrong, unless it is a file.
            found = {path: True}
        for each, is_named in found.items():
            listing.paths[each] = listing.paths.pop(each, False) or is_named
    return listing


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
