"""The paths that definitions write: joining them, expanding globs, and reading a skill's folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical
from emulator.scenario.folders import Files
from emulator.scenario.reader import MAX_BYTES

SKILL_FILE = "SKILL.md"

_GLOB = re.compile(r"[*?\[]")
# `ant apply` uploads neither these folders of a skill, nor anything whose name starts with a dot.
_NOT_UPLOADED = {"__pycache__/", "build/", "dist/", "node_modules/", "vendor/", "venv/"}
_MAX_SKILL_FILES = 1000


def joined(folder: Path, written: str) -> Path:
    """With `..` taken out by the text alone, since the disk may be a client's."""
    return Path(os.path.normpath(folder / written))


def identity(path: Path, files: Files) -> Path:
    """The same for every spelling of one path."""
    return Path(canonical(str(joined(files.cwd, str(path)))))


def relative(path: Path, root: Path, files: Files) -> str:
    """The path as a lock in `root` would spell it, wherever the command was run."""
    return Path(os.path.relpath(identity(path, files), identity(root, files))).as_posix()


def is_url(written: str) -> bool:
    return written.startswith(("https://", "http://"))


def is_glob(written: str) -> bool:
    return _GLOB.search(written) is not None


def glob(folder: Path, pattern: str, files: Files) -> list[Path]:
    """The files and folders that match, in alphabetical order."""
    matches = [folder]
    for part in Path(pattern).parts:
        if is_glob(part):
            matches = [each for parent in matches for each in _children(parent, part, files)]
        else:
            matches = [joined(parent, part) for parent in matches]
    return matches


def _children(folder: Path, pattern: str, files: Files) -> Iterator[Path]:
    with suppress(OSError):
        names = sorted(name.rstrip("/") for name in files.entries(folder))
        yield from (folder / name for name in names if fnmatchcase(name, pattern))


def read_skill_folder(folder: Path, files: Files) -> tuple[dict[str, bytes], list[Problem]]:
    """The files by their paths in the skill, and a note for each that is too large to read."""
    contents = {SKILL_FILE: files.content(folder / SKILL_FILE)}
    notes = []
    for count, path in enumerate(_uploaded(folder, files), 1):
        if count > _MAX_SKILL_FILES:
            message = f"`ant apply` uploads at most {_MAX_SKILL_FILES} files of a skill"
            raise ScenarioError.at(Where(str(folder), 0), message)
        try:
            content = files.content(path)
        except OSError as error:
            raise ScenarioError.at(Where(str(path), 0), unreadable(error)) from None
        if len(content) <= MAX_BYTES:
            contents[path.relative_to(folder).as_posix()] = content
        else:
            message = f"left out of the skill, since it is larger than {MAX_BYTES // 2**20} MiB"
            notes.append(Problem(Where(str(path), 0), message))
    return contents, notes


def _uploaded(folder: Path, files: Files) -> Iterator[Path]:
    for name in sorted(files.entries(folder)):
        if not name.startswith(".") and name not in _NOT_UPLOADED:
            yield from _uploaded(folder / name, files) if name.endswith("/") else [folder / name]


def unreadable(error: OSError) -> str:
    is_missing = isinstance(error, FileNotFoundError)
    return "no such file" if is_missing else f"cannot be read: {error.strerror}"
