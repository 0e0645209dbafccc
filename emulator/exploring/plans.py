"""The one language of plans: what can happen, where, and how a plan is written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from emulator.base.text import quoted, suggest
from emulator.engine.choices import Quirk
from emulator.schema.route_names import ROUTE_NAMES

REFUSALS = ("429", "500", "529")
LOSSES = ("lost_reply", "dropped")
CUTS = ("eof", "reset", "error", "stall")
MODEL_FAILURES = ("exhausted", "terminal", "billing", "refused", "out_of_budget")
FATAL = (*MODEL_FAILURES, "child_ends")
"""After these, a correct client may have no result."""
QUIRKS = tuple(quirk.key for quirk in Quirk)
_ASSUMED = {quirk.key for quirk in Quirk if quirk.is_assumed}
"""A plan may name these, but no search tries them."""
SHUFFLE, SERIAL = "shuffle", "serial"

KINDS_AT = {
    "request": (*REFUSALS, *LOSSES, "late", "child_ends"),
    "connect": (*CUTS, "lag"),
    "event": (*CUTS, "lag"),
    "start": ("at_once", "slow"),
    "model": ("slow", "retried", *MODEL_FAILURES),
}
"""By the first part of a point's name."""

_AT_POINTS = tuple(dict.fromkeys(kind for kinds in KINDS_AT.values() for kind in kinds))
KINDS = (*_AT_POINTS, *QUIRKS, SHUFFLE)

_EXAMPLE = "stale_idle,reset@connect/primary/1"
_PLACE = re.compile(r"[\w.%+~-]+(/[\w.%+~-]+)*", re.ASCII)


def kinds_in_scope(*, cuts: bool, deep: bool) -> set[str]:
    """The three scopes of a search: orders and quirks, cut streams too, or all that can happen."""
    # A stall belongs to the deep scope, since only a timeout gets a client over it.
    cut = {*CUTS} - {"stall"} if cuts else ()
    return ({*KINDS} if deep else {*QUIRKS, SHUFFLE, *cut}) - _ASSUMED


def check_skipped(text: str) -> str:
    """A kind, or a place: a point's name, or its first parts."""
    area, slash, rest = text.partition("/")
    if not slash:
        _check("kind", text, KINDS)
        return text
    _check("start of a point's name", area, tuple(KINDS_AT))
    if area == "request":
        _check("route", rest.partition("/")[0], ROUTE_NAMES)
    if not _PLACE.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not the name of a point")
    return text


def is_under(name: str, place: str) -> bool:
    return f"{name}/".startswith(f"{place}/")


def _check(noun: str, word: str, known: tuple[str, ...]) -> None:
    if word not in known:
        raise ValueError(f"unknown {noun} {quoted(word)}; {suggest(word, known)}")


@dataclass(frozen=True)
class Choice:
    """Written as `kind@place`."""

    kind: str
    place: str = ""
    """A point's name, or its first parts for all points under them. For `shuffle`, the seed."""

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, place = text.partition("@")
        _check("kind", kind, (*KINDS, SERIAL))
        if kind == SHUFFLE:
            if not re.fullmatch("[0-9]{1,18}", place):
                raise ValueError(f"expected a seed, as in shuffle@7, not {quoted(text)}")
        elif kind in _AT_POINTS:
            areas = [area for area, kinds in KINDS_AT.items() if kind in kinds]
            if (area := place.partition("/")[0]) not in areas:
                raise ValueError(f"{kind} cannot happen at {quoted(area)}; {suggest(area, areas)}")
            if not _PLACE.fullmatch(place):
                raise ValueError(f"{quoted(place)} is not the name of a point")
        elif place:
            raise ValueError(f"{kind} holds for the whole run, so leave out {quoted('@' + place)}")
        return cls(kind, place)

    def __str__(self) -> str:
        return f"{self.kind}@{self.place}" if self.place else self.kind

    def covers(self, name: str) -> bool:
        return is_under(name, self.place)


LATE_SENDS = Choice("late", "request/sessions.events.send")


@dataclass(frozen=True)
class Plan:
    """One word that a shell leaves alone. At a point, the first choice that fits wins."""

    choices: tuple[Choice, ...] = ()

    @classmethod
    def of(cls, choices: Iterable[Choice]) -> Self:
        return cls(tuple(dict.fromkeys(choices)))

    @classmethod
    def parse(cls, text: str) -> Self:
        if ":" in text:
            raise ValueError(f"expected a plan such as {_EXAMPLE}, not {quoted(text)}")
        return cls.of(map(Choice.parse, filter(None, text.split(","))))

    def __str__(self) -> str:
        return ",".join(map(str, self.choices))

    @property
    def kinds(self) -> set[str]:
        return {choice.kind for choice in self.choices}

    def plus(self, *choices: Choice) -> Self:
        return self.of((*self.choices, *choices))
