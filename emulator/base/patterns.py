"""Users' regular expressions, under a time limit: one runaway match would stall every world."""

import math
import re

_SECONDS = 0.25
_MOST_REPEATS = 100_000
_REPEAT = re.compile(r"(\))?\s*(?:\{\s*([0-9]{1,18})|\+)")


class PatternError(ValueError):
    pass


def _unrolled_size(source: str) -> int:
    """Compiling writes out each minimum count. This takes all repeated groups to be nested."""
    repeats = [(bool(group), int(count or 2)) for group, count in _REPEAT.findall(source)]
    of_groups = math.prod(count or 1 for group, count in repeats if group)
    return of_groups * (sum(count for group, count in repeats if not group) or 1)


class Pattern:
    def __init__(self, source: str) -> None:
        import regex  # It is slow to import, and most scenarios have none.

        self.source = source
        if _unrolled_size(source) > _MOST_REPEATS:
            raise PatternError(f"the regex's repeats multiply to more than {_MOST_REPEATS}")
        try:
            self._compiled = regex.compile(source)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise PatternError(f"invalid regex: {error}") from None

    @property
    def group_names(self) -> list[str]:
        return list(self._compiled.groupindex)

    def search(self, text: str) -> dict[str, str] | None:
        """The named groups of the first match, or None."""
        try:
            match = self._compiled.search(text, timeout=_SECONDS)
        except TimeoutError:
            raise PatternError(f"the regex ran for more than {_SECONDS} s") from None
        return match.groupdict("") if match else None
