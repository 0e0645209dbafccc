"""The one language of plans: what can happen, where, and how a plan is written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, get_args

from emulator.base.text import quoted, suggest
from emulator.engine.choices import Quirk
from emulator.engine.players import Shape
from emulator.schema.route_names import ROUTE_NAMES

REFUSALS = ("429", "500", "529")
LOSSES = ("lost_reply", "dropped")
CUTS = ("eof", "reset", "error", "stall")
MODEL_FAILURES = ("exhausted", "terminal", "billing", "refused", "out_of_budget")
FATAL = (*MODEL_FAILURES, "child_ends", "run_fails", "long_turn")
"""After these, a correct client may have no result."""
SHAPES: tuple[str, ...] = get_args(Shape)
QUIRKS = tuple(quirk.key for quirk in Quirk)
SHUFFLE, SERIAL = "shuffle", "serial"

KINDS_AT = {
    "request": (*REFUSALS, *LOSSES, "late", "child_ends"),
    "connect": (*CUTS, "lag"),
    "event": (*CUTS, "lag"),
    "start": ("at_once", "slow"),
    "model": ("slow", "retried", *MODEL_FAILURES, "long_turn"),
    "turn": SHAPES,
    "workflow": ("run_fails",),
}
"""By the first part of a point's name."""

_AT_POINTS = tuple(dict.fromkeys(kind for kinds in KINDS_AT.values() for kind in kinds))
KINDS = (*_AT_POINTS, *QUIRKS, SHUFFLE, SERIAL)

_ASSUMED = {quirk.key for quirk in Quirk if quirk.is_assumed}
# No run is quiet for minutes, and an `eof` does the same to a client.
_OUT_OF_REACH = {Quirk.QUIET_STREAM_ENDS.key}
_EXAMPLE = "stale_idle,reset@connect/primary/1"
_PLACE = re.compile(r"[\w.%+~-]+(/[\w.%+~-]+)*", re.ASCII)


def kinds_in_scope(*, cuts: bool, deep: bool, fatal: bool) -> set[str]:
    """The three scopes of a search: orders and quirks, cut streams too, or all that can happen.

    None has a choice whose effect is only assumed, since that could accuse a correct client.
    """
    # A stall belongs to the deep scope, since only a timeout gets a client over it.
    cut = {*CUTS} - {"stall"} if cuts else ()
    kinds = {*KINDS} if deep else {*QUIRKS, SHUFFLE, SERIAL, *cut}
    return kinds - _ASSUMED - _OUT_OF_REACH - {*(() if fatal else FATAL)}


@dataclass(frozen=True)
class Choice:
    """Written as `kind@place`. Among choices to leave out, an empty part stands for any."""

    kind: str
    place: str = ""
    """A point's name, or its first parts for all points under them. For `shuffle`, the seed."""

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, place = text.partition("@")
        _check("kind", kind, KINDS)
        if kind == SHUFFLE:
            if not re.fullmatch("[0-9]{1,18}", place):
                raise ValueError(f"expected a seed, as in shuffle@7, not {quoted(text)}")
        elif kind in _AT_POINTS:
            areas = [area for area, kinds in KINDS_AT.items() if kind in kinds]
            if (area := place.partition("/")[0]) not in areas:
                raise ValueError(f"{kind} cannot happen at {quoted(area)}; {suggest(area, areas)}")
            _check_place(place)
        elif place:
            raise ValueError(f"{kind} holds for the whole run, so leave out {quoted('@' + place)}")
        return cls(kind, place)

    @classmethod
    def parse_skipped(cls, text: str) -> Self:
        """A choice, a kind at any place, or any kind at a place."""
        if "@" in text:
            return cls.parse(text)
        if "/" in text or text in KINDS_AT:
            _check_place(text)
            return cls("", text)
        _check("kind", text, KINDS)
        return cls(text)

    def __str__(self) -> str:
        return "@".join(filter(None, (self.kind, self.place)))

    @property
    def is_at_a_point(self) -> bool:
        return self.kind in _AT_POINTS

    def covers(self, name: str) -> bool:
        return not self.place or f"{name}/".startswith(f"{self.place}/")

    def is_among(self, left_out: Iterable["Choice"]) -> bool:
        return any(each.kind in ("", self.kind) and each.covers(self.place) for each in left_out)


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
        if ":" in text or (text and not words_in([text])):
            raise ValueError(f"expected a plan such as {_EXAMPLE}, not {quoted(text)}")
        return cls.of(map(Choice.parse, words_in([text])))

    def __str__(self) -> str:
        return ",".join(map(str, self.choices))

    @property
    def kinds(self) -> set[str]:
        return {choice.kind for choice in self.choices}

    def plus(self, *choices: Choice) -> Self:
        return self.of((*self.choices, *choices))

    def without(self, left_out: Iterable[Choice]) -> Self:
        return self.of(choice for choice in self.choices if not choice.is_among(left_out))


def words_in(texts: Iterable[str]) -> list[str]:
    """Wherever a list is taken, each of its items may hold several words with commas between."""
    return [word.strip() for text in texts for word in text.split(",") if word.strip()]


def _check_place(place: str) -> None:
    area, _, rest = place.partition("/")
    _check("start of a point's name", area, tuple(KINDS_AT))
    if not _PLACE.fullmatch(place):
        raise ValueError(f"{quoted(place)} is not the name of a point")
    if area == "request" and rest:
        _check("route", rest.partition("/")[0], ROUTE_NAMES)


def _check(noun: str, word: str, known: tuple[str, ...]) -> None:
    if word not in known:
        raise ValueError(f"unknown {noun} {quoted(word)}; {suggest(word, known)}")
