"""A text that a regular expression matches. The caller checks that it does."""

import re
import string
from functools import cache, lru_cache
from random import Random
from typing import Any

from emulator.base.input_schemas import python_syntax

MOST_REPEATS = 300
_FEW_MEMBERS = 26
_SETS = re.compile(
    r"(?P<set>\\[pP](\{[^}]*\}|\w)|\[\^?\]?(\[:\w+:\]|\\.|[^]\\])*\])|\\.", re.DOTALL
)


def matching(pattern: str, seed: float, repeats: int) -> str:
    """Each open repetition has about `repeats` rounds. Raises `ValueError` if it cannot be made."""
    from rstr.xeger import Xeger

    try:
        plain = _with_plain_sets(pattern)
        return Xeger(_Readable(seed, repeats), star_plus_limit=MOST_REPEATS).xeger(plain)
    except Exception as error:  # The library may raise anything on syntax that it does not know.
        raise ValueError(str(error)) from None


@lru_cache(256)
def _with_plain_sets(pattern: str) -> str:
    r"""The generator knows no `\p{L}` or `[:alpha:]`, so each set is written out by its members."""
    return _SETS.sub(
        lambda found: _written_out(found[0]) if found["set"] else found[0], python_syntax(pattern)
    )


def _written_out(character_set: str) -> str:
    import regex  # It is slow to import.

    members = (
        regex.findall(character_set, string.printable)
        or [each for each in regex.findall(character_set, _beyond_ascii()) if each.isprintable()][
            :_FEW_MEMBERS
        ]
    )
    return f"[{''.join(map(re.escape, members))}]" if members else character_set


@cache
def _beyond_ascii() -> str:
    """The two planes that hold the living scripts and the emoji."""
    return "".join(map(chr, range(0x80, 0x20000)))


class _Readable(Random):
    """Dice for a regex: about this many repeats, and letters or digits where they are allowed."""

    def __init__(self, seed: float, repeats: int) -> None:
        super().__init__(seed)
        self._repeats, self._length = repeats, 0

    def randint(self, a: int, b: int) -> int:
        count = min(b, a + super().randint(self._repeats - self._repeats // 4, self._repeats))
        self._length += count
        if self._length > MOST_REPEATS:
            raise ValueError(f"it repeats more than {MOST_REPEATS} times")
        return count

    def choice(self, seq: Any) -> Any:
        if seq and isinstance(seq[0], str):  # Some come from a set, whose order varies by process.
            seq = sorted(filter(str.isalnum, seq)) or sorted(seq)
        return super().choice(seq)
