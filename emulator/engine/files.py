"""The virtual file system that a session's threads share, and the built-in tools that use it."""

import posixpath
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Protocol

from emulator.base.patterns import Pattern, PatternError
from emulator.base.wire import Json

WORKING_DIRECTORY = "/workspace"


class ToolError(Exception):
    """The agent gets an error result."""


class Mount(Protocol):
    """Files that are kept outside the session. A path is what follows the mount's own."""

    def paths(self) -> Iterable[str]: ...

    def read(self, path: str) -> str | None: ...

    def write(self, path: str, content: bytes) -> None:
        """Raises `ToolError` to refuse."""


class FileSystem:
    def __init__(self) -> None:
        self.mounts: dict[str, Mount] = {}
        """By absolute path. None lies within another."""
        self.own: dict[str, str] = {}
        """The texts of the files that are in no mount, by absolute path."""

    @property
    def texts(self) -> dict[str, str]:
        """Every file, mounted ones included."""
        return {path: self._text(path) for path in self._paths()}

    def run(self, tool: str, arguments: Json) -> str:
        """What a built-in tool returns. Those that do not work on files just succeed."""
        tools: dict[str, Callable[[Json], str]] = {
            "read": self._read,
            "write": self._write,
            "edit": self._edit,
            "glob": self._glob,
            "grep": self._grep,
        }
        try:
            return tools[tool](arguments) if tool in tools else "ok"
        except (ToolError, PatternError) as error:
            raise ToolError(f"{tool}: {error}") from None

    def put(self, path: str, content: bytes) -> None:
        """The tools read what is not UTF-8 with replacement characters."""
        mount, rest = self._locate(path := _absolute(path))
        if mount is None:
            self.own[path] = content.decode(errors="replace")
            return
        try:
            mount.write(rest, content)
        except ToolError as error:
            raise ToolError(f"{path}: {error}") from None

    def _read(self, arguments: Json) -> str:
        text = self._text(_file_path(arguments))
        match arguments.get("view_range"):
            case None:
                return text
            case [int(first), int(last)]:
                return "\n".join(text.split("\n")[max(first - 1, 0) : last if last > 0 else None])
        raise ToolError("view_range must be [start_line, end_line]")

    def _write(self, arguments: Json) -> str:
        path, content = _file_path(arguments), _argument(arguments, "content")
        self.put(path, content.encode())
        return f"File created: {path}"

    def _edit(self, arguments: Json) -> str:
        path = _file_path(arguments)
        old, new = _argument(arguments, "old_string"), _argument(arguments, "new_string")
        text = self._text(path)
        count = text.count(old) if old else 0
        if count == 0:
            raise ToolError(f"old_string not found in {path}")
        if count > 1 and not arguments.get("replace_all"):
            raise ToolError(f"old_string appears {count} times in {path} (must be unique)")
        self.put(path, text.replace(old, new).encode())
        return f"edited {path} ({count} replacement(s))"

    def _glob(self, arguments: Json) -> str:
        pattern = _absolute(posixpath.join(_root(arguments), _argument(arguments, "pattern")))
        matches = [path for path in self._paths() if _glob_matches(pattern, path)]
        return "\n".join(matches) or "no matches"

    def _grep(self, arguments: Json) -> str:
        pattern, root = Pattern(_argument(arguments, "pattern")), _root(arguments)
        hits = [
            f"{path}:{number}:{line}"
            for path in self._paths()
            if posixpath.commonpath([root, path]) == root
            for number, line in enumerate(self._text(path).splitlines(), start=1)
            if pattern.search(line) is not None
        ]
        return "\n".join(hits) or "no matches"

    def _text(self, path: str) -> str:
        mount, rest = self._locate(path)
        text = mount.read(rest) if mount else self.own.get(path)
        if text is None:
            raise ToolError(f"{path}: no such file or directory")
        return text

    def _paths(self) -> list[str]:
        mounted = [root + path for root, mount in self.mounts.items() for path in mount.paths()]
        return sorted([*mounted, *(path for path in self.own if not self._locate(path)[0])])

    def _locate(self, path: str) -> tuple[Mount | None, str]:
        for root, mount in self.mounts.items():
            if f"{path}/".startswith(f"{root}/"):
                return mount, path.removeprefix(root)
        return None, path


def _argument(arguments: Json, key: str) -> str:
    value = arguments.get(key)
    if not isinstance(value, str | int | float):
        raise ToolError(f"{key} is required, as text")
    return str(value)


def _absolute(path: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(WORKING_DIRECTORY, path)).lstrip("/")


def _file_path(arguments: Json) -> str:
    return _absolute(_argument({"file_path": arguments.get("path"), **arguments}, "file_path"))


def _root(arguments: Json) -> str:
    return _absolute(_argument({"path": ".", **arguments}, "path"))


def _glob_matches(pattern: str, path: str) -> bool:
    """`*` stays within a folder, and `**` spans any number of them."""
    names = path.split("/")
    reached = {0}
    for part in pattern.split("/"):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1)) if reached else set()
        else:
            reached = {i + 1 for i in reached if i < len(names) and fnmatchcase(names[i], part)}
    return len(names) in reached
