"""Files that are not on this machine's disk: recording them on a client, and reading them here."""

import errno
import os
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from emulator.base.wire import Json
from emulator.scenario.folders import Files

AtPath = bytes | tuple[str, ...] | str
"""A file's content, a folder's entries, or an errno's name."""

T = TypeVar("T", bytes, tuple[str, ...])


@dataclass(frozen=True)
class Snapshot:
    """All that one reading has looked at, with which a server can repeat that reading."""

    cwd: Path
    found: tuple[tuple[Path, AtPath], ...]

    @property
    def paths(self) -> set[Path]:
        return {path for path, _ in self.found}

    def view(self) -> Json:
        files = {path.as_posix(): _view(found) for path, found in self.found}
        return {"cwd": self.cwd.as_posix(), "files": files}


def _view(found: AtPath) -> Json:
    if isinstance(found, bytes):
        return {"base64": b64encode(found).decode()}
    return {"error": found} if isinstance(found, str) else {"entries": list(found)}


class RecordedFiles:
    """Other files, with a record of what was read from them."""

    def __init__(self, files: Files) -> None:
        self._files, self.cwd = files, files.cwd
        self._found: dict[Path, AtPath] = {}

    def content(self, path: Path) -> bytes:
        return self._record(path, self._files.content)

    def entries(self, path: Path) -> tuple[str, ...]:
        return self._record(path, self._files.entries)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.cwd, tuple(self._found.items()))

    def _record(self, path: Path, read: Callable[[Path], T]) -> T:
        try:
            self._found[path] = found = read(path)
        except OSError as error:
            self._found.setdefault(path, errno.errorcode.get(error.errno or 0, "EIO"))
            raise
        return found


class SentFiles:
    """What a client has found at some paths."""

    def __init__(self, found: Mapping[Path, AtPath], cwd: Path) -> None:
        self._found, self.cwd = found, cwd
        self.needed: set[Path] = set()
        """The paths that were asked for and have not been sent. Reading them fails for now."""

    def content(self, path: Path) -> bytes:
        if isinstance(found := self._at(path), tuple):
            raise _error(errno.EISDIR)
        return found

    def entries(self, path: Path) -> tuple[str, ...]:
        if isinstance(found := self._at(path), bytes):
            raise _error(errno.ENOTDIR)
        return found

    def _at(self, path: Path) -> bytes | tuple[str, ...]:
        if path not in self._found:
            self.needed.add(path)
        if isinstance(found := self._found.get(path, "EAGAIN"), str):
            codes = {name: code for code, name in errno.errorcode.items()}
            raise _error(codes.get(found, errno.EIO))
        return found


def _error(code: int) -> OSError:
    return OSError(code, os.strerror(code))
