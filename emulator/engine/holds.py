"""Which holds are open. That can be said for a world, for a scenario and for one session."""

from __future__ import annotations

import itertools
from typing import NamedTuple

_order = itertools.count()


class _Change(NamedTuple):
    order: int
    is_open: bool


_CLOSED_AT_FIRST = _Change(-1, is_open=False)


class Holds:
    """The holds as one scope sees them: the latest change counts, here or in a wider scope."""

    def __init__(self, *wider: Holds) -> None:
        self._wider = wider
        self._changes: dict[str, _Change] = {}

    def follow(self, *wider: Holds) -> None:
        self._wider = wider

    def set(self, name: str, *, is_open: bool) -> None:
        self._changes[name] = _Change(next(_order), is_open)

    def is_open(self, name: str) -> bool:
        scopes = (self, *self._wider)
        return max(each._changes.get(name, _CLOSED_AT_FIRST) for each in scopes).is_open
