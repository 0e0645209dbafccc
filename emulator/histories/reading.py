"""From a file to the values in it.

A file holds JSON Lines, arrays, list responses or server-sent events, or it is an export: an object
with `events` or `threads`, and perhaps with `session` and `agent`.
"""

import io
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from emulator.base.errors import ScenarioError, Where
from emulator.base.wire import Json
from emulator.scenario.reader import decode

MAX_BYTES = 256 * 1024 * 1024

_SSE = re.compile(r"\s*(data|event|id|retry)?:")
_SPACE = re.compile(r"\s*")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_CONTENTS = ("data", "events", "threads")
# An array of exports, each with threads, each with an array of pages.
_DEEPEST = 6

Page = list[tuple[Any, Where]]


@dataclass
class Listing:
    """The values of one file, or of one thread of an export."""

    pages: list[Page] = field(default_factory=list)
    thread: Json = field(default_factory=dict)
    """The export's record of the thread, if there is one."""


def read_listings(path: Path) -> list[Listing]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ScenarioError.at(Where(str(path), 0), f"cannot be read: {error.strerror}") from None
    text = io.StringIO(decode(content, str(path), MAX_BYTES), newline=None).read()
    parser = _Parser()
    for chunk, line in _frames(text, str(path)) if _SSE.match(text) else [(text, 1)]:
        parser.read(_Json(chunk, Where(str(path), line)))
    return parser.listings


def _frames(text: str, file: str) -> Iterator[tuple[str, int]]:
    """The data of each server-sent event, with its first line."""
    data: list[str] = []
    name, first = "", 0
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        key, _, value = line.partition(":")
        if key == "data":
            first = first if data else number
            data.append(value)
        elif key == "event":
            name = value.strip()
        elif not line.strip():
            if data and name != "ping":
                yield "\n".join(data), first
            data, name = [], ""
        elif key not in ("", "id", "retry"):
            raise ScenarioError.at(Where(file, number), "not a line of a server-sent event")


class _Parser:
    """Opens arrays, list responses and exports, and keeps their pages and threads apart."""

    def __init__(self) -> None:
        self.listings = [Listing([[]])]

    def read(self, text: "_Json") -> None:
        for value, start in text.values():
            self._unpack(text, value, start, self.listings[0], 0)

    def _unpack(self, text: "_Json", value: Any, start: int, into: Listing, depth: int) -> None:
        if depth > _DEEPEST or not (isinstance(value, list) or _is_wrapper(value)):
            into.pages[-1].append((value, text.where(start)))
        elif isinstance(value, list):
            into.pages.append([])
            for item in text.parts(start):
                self._unpack(text, *item, into, depth + 1)
            into.pages.append([])
        else:
            if "parent_thread_id" in value:
                self.listings.append(into := Listing([[]], value))
            if session := _session_of(value):
                into.pages[-1].append((session, text.where(start)))
            parts = text.parts(start)
            for (key, _), (part, part_start) in zip(parts, parts, strict=True):
                if key in _CONTENTS and part is not None:
                    self._unpack(text, part, part_start, into, depth + 1)


def _is_wrapper(value: object) -> bool:
    """An event's type has a dot, and a session's or a thread's has none."""
    if not isinstance(value, dict) or "." in str(value.get("type")):
        return False
    if "type" in value:
        return "events" in value or "threads" in value
    return "parent_thread_id" in value or not value.keys().isdisjoint(_CONTENTS)


def _session_of(export: Json) -> Json:
    """The session's object as the API gives it. An export may cut it down, and move its agent."""
    session = export if export.get("type") == "session" else export.get("session")
    stated = {"agent": export["agent"]} if "agent" in export else {}
    stated |= session if isinstance(session, dict) else {}
    kind = "session_thread" if "parent_thread_id" in export else "session"
    return stated and {k: v for k, v in stated.items() if k not in _CONTENTS} | {"type": kind}


class _Json:
    """A text of JSON values, one after another, in which each part of a value has its line."""

    def __init__(self, text: str, start: Where) -> None:
        self._text, self._start = text, start
        self._line_ends = [match.start() for match in re.finditer("\n", text)]

    def values(self) -> Iterator[tuple[Any, int]]:
        end = 0
        while (start := self._skip(_SPACE, end)) < len(self._text):
            value, end = self._decode(start)
            yield value, start

    def parts(self, start: int) -> Iterator[tuple[Any, int]]:
        """The items of a valid array, or the keys and values of a valid object."""
        end = start + 1
        while self._text[start := self._skip(_SEPARATORS, end)] not in "]}":
            value, end = self._decode(start)
            yield value, start

    def _decode(self, start: int) -> tuple[Any, int]:
        try:
            return _DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            where = self.where(min(error.pos, len(self._text.rstrip())))
            raise ScenarioError.at(where, f"not JSON: {error.msg.removesuffix(' at')}") from None
        except (RecursionError, ValueError):
            problem = "nested too deeply, or a number is too long"
            raise ScenarioError.at(self.where(start), problem) from None

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._text, position)
        return match.end() if match else position

    def where(self, position: int) -> Where:
        return Where(self._start.file, self._start.line + bisect_left(self._line_ends, position))
