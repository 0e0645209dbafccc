"""Finds the user's own code on the stack."""

import linecache
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from emulator.testing.turn import place

_NOT_THE_USERS = (Path(__file__).parents[1], Path(sysconfig.get_path("stdlib")))


class SourceLine(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{place(*self)}: {linecache.getline(*self).strip()}"


def innermost_line() -> SourceLine | None:
    frame: FrameType | None = sys._getframe()
    while frame and not _is_the_users(frame.f_code.co_filename):
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno) if frame else None


@cache
def _is_the_users(file: str) -> bool:
    path = Path(file)
    if file.startswith("<") or {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(map(path.is_relative_to, _NOT_THE_USERS))
