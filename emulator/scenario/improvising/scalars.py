"""Plausible strings and numbers for a JSON Schema. The caller checks whether they fit."""

import math
import uuid
from collections.abc import Callable, Iterator
from fractions import Fraction
from random import Random
from typing import Any

from emulator.base.wire import Json

_LONGEST_TEXT = 10_000
_MOST_REPEATS = 300


class UnsatisfiableError(Exception):
    def __init__(self, keyword: str, path: str, reason: str = "") -> None:
        super().__init__(f'"{keyword}" at {path}' + (f" ({reason})" if reason else ""))


def _uuid(version: int) -> Callable[[int], str]:
    return lambda n: str(uuid.UUID(bytes=Random(n).randbytes(16), version=version))


# Each takes a number from 1 to 250. The addresses are those reserved for documentation.
_FORMATS: dict[str, Callable[[int], str]] = {
    "date": lambda n: f"2030-01-{n % 28 + 1:02}",
    "date-time": lambda n: f"2030-01-{n % 28 + 1:02}T09:30:00Z",
    "time": lambda n: f"{n % 24:02}:30:00Z",
    "duration": "PT{}M".format,
    "name-email": "User <user{}@example.com>".format,
    "ipv6": "2001:db8::{}".format,
    "ipv6network": "2001:db8:{}::/48".format,
    "ipv6interface": "2001:db8::{}/64".format,
    "json-pointer": "/items/{}".format,
    "relative-json-pointer": "0/items/{}".format,
    "uuid": _uuid(4),
    **{f"uuid{version}": _uuid(version) for version in (1, 3, 4, 5)},
    **dict.fromkeys(["email", "idn-email"], "user{}@example.com".format),
    **dict.fromkeys(["hostname", "idn-hostname"], "host{}.example.com".format),
    **dict.fromkeys(["ipv4", "ipvanyaddress"], "192.0.2.{}".format),
    **dict.fromkeys(["ipv4network", "ipvanynetwork"], "192.0.2.{}/32".format),
    **dict.fromkeys(["ipv4interface", "ipvanyinterface"], "192.0.2.{}/24".format),
    **dict.fromkeys(["uri", "url", "iri", "uri-reference"], "https://example.com/{}".format),
    **dict.fromkeys(["base64", "base64url", "byte"], lambda _: "aGVsbG8="),
}


def strings(schema: Json, path: str, dice: Random, variety: int) -> Iterator[str]:
    """The most natural first, which is one of `variety` different ones."""
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength", _LONGEST_TEXT)
    if shortest > _LONGEST_TEXT:
        raise UnsatisfiableError("minLength", path, f"the limit is {_LONGEST_TEXT}")
    number = dice.randint(1, variety)
    if formatted := _FORMATS.get(schema.get("format", "")):
        # Validators do not check formats, so nothing else may be offered.
        yield formatted(number % 250 + 1)
        return
    yield f"{_noun(path)} {number}".ljust(shortest, "x")[:longest].replace(" ", "-")
    if "pattern" in schema:
        for repeats in (4, 1, 0, *range(max(0, shortest - 8), shortest + 1)):
            yield (text := _matching(schema["pattern"], path, _Readable(dice.random(), repeats)))
            yield text.ljust(shortest, "x")


def _noun(path: str) -> str:
    return path.rpartition(".")[2].partition("[")[0]


def _matching(pattern: str, path: str, dice: "_Readable") -> str:
    from rstr.xeger import Xeger

    try:
        return Xeger(dice, star_plus_limit=_MOST_REPEATS).xeger(pattern)
    except Exception as error:  # It reads Python's syntax, and may raise anything on another.
        raise UnsatisfiableError("pattern", path, str(error)) from None


class _Readable(Random):
    """Dice for a regex: about this many repeats, and letters or digits where they are allowed."""

    def __init__(self, seed: float, repeats: int) -> None:
        super().__init__(seed)
        self._repeats, self._length = repeats, 0

    def randint(self, a: int, b: int) -> int:
        count = min(b, a + super().randint(self._repeats - self._repeats // 4, self._repeats))
        self._length += count
        if self._length > _MOST_REPEATS:
            raise ValueError(f"it repeats more than {_MOST_REPEATS} times")
        return count

    def choice(self, seq: Any) -> Any:
        if seq and isinstance(seq[0], str):  # Some come from a set, whose order varies by process.
            seq = sorted(filter(str.isalnum, seq)) or sorted(seq)
        return super().choice(seq)


def numbers(schema: Json, dice: Random, variety: int, *, whole: bool) -> Iterator[float]:
    """Small, positive and round ones first."""
    lows = [Fraction(str(schema[k])) for k in ("minimum", "exclusiveMinimum") if k in schema]
    highs = [Fraction(str(schema[k])) for k in ("maximum", "exclusiveMaximum") if k in schema]
    if "multipleOf" in schema:
        step = Fraction(str(schema["multipleOf"]))
        steps = [Fraction(step.numerator), step]
    else:
        steps = [Fraction(1, 10**digits) for digits in range(12)]
    for step in steps[:1] if whole else steps:
        first = math.ceil(max(lows) / step) if lows else -math.inf
        last = math.floor(min(highs) / step) if highs else math.inf
        start = int(max(first, min(1, last - variety + 1)))
        for count in dice.sample(range(start, start + variety), variety):
            if count <= last:
                value = count * step
                yield int(value) if value.denominator == 1 else float(value)
    yield math.ceil(max(lows, default=0))  # The validator then names the bound that it breaks.
