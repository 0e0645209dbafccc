"""From a file to the values in it: JSON Lines, arrays, list responses or server-sent events."""

import io
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emulator.base.errors import ScenarioError, Where
from emulator.scenario.reader import decode

MAX_BYTES = 256 * 1024 * 1024

_SSE = re.compile(r"\s*(data|event|id|retry)?:")
_SPACE = re.compile(r"\s*")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Found = Iterator[tuple[Any, Where]]


def read_values(path: Path) -> Found:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ScenarioError.at(Where(str(path), 0), f"cannot be read: {error.strerror}") from None
    text = io.StringIO(decode(content, str(path), MAX_BYTES), newline=None).read()
    return _frames(text, str(path)) if _SSE.match(text) else _Json(text, Where(str(path))).read()


def _frames(text: str, file: str) -> Found:
    data: list[str] = []
    name, first = "", 0
    for number, line in enumerate([*text.split("\n"), ""], start=1):
        field, _, value = line.partition(":")
        if field == "data":
            first = first if data else number
            data.append(value)
        elif field == "event":
            name = value.strip()
        elif not line.strip():
            if data and name != "ping":
                yield from _Json("\n".join(data), Where(file, first)).read()
            data, name = [], ""
        elif field not in ("", "id", "retry"):
            raise ScenarioError.at(Where(file, number), "not a line of a server-sent event")


class _Json:
    """JSON values, one after another. Lists and pages are opened, and each item has its line."""

    def __init__(self, text: str, start: Where) -> None:
        self._text, self._start = text, start
        self._line_ends = [match.start() for match in re.finditer("\n", text)]

    def read(self) -> Found:
        end = 0
        while (start := self._skip(_SPACE, end)) < len(self._text):
            value, end = self._decode(start)
            yield from self._unpacked(value, start)

    def _unpacked(self, value: Any, start: int, depth: int = 0) -> Found:
        is_page = isinstance(value, dict) and "data" in value and "type" not in value
        if depth > 3 or not (is_page or isinstance(value, list)):  # Deeper than a list of pages.
            yield value, self._where(start)
            return
        parts = self._parts(start)
        if is_page:
            pairs = zip(parts, parts, strict=True)
            parts = (part for (key, _), part in pairs if key == "data")
        for item, item_start in parts:
            yield from self._unpacked(item, item_start, depth + 1)

    def _parts(self, start: int) -> Iterator[tuple[Any, int]]:
        """The items of a valid array, or the keys and values of a valid object."""
        end = start + 1
        while self._text[start := self._skip(_SEPARATORS, end)] not in "]}":
            value, end = self._decode(start)
            yield value, start

    def _decode(self, start: int) -> tuple[Any, int]:
        try:
            return _DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            where = self._where(min(error.pos, len(self._text.rstrip())))
            raise ScenarioError.at(where, f"not JSON: {error.msg.removesuffix(' at')}") from None
        except (RecursionError, ValueError):
            problem = "nested too deeply, or a number is too long"
            raise ScenarioError.at(self._where(start), problem) from None

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._text, position)
        return match.end() if match else position

    def _where(self, position: int) -> Where:
        return Where(self._start.file, self._start.line + bisect_left(self._line_ends, position))
