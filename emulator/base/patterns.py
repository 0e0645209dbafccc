"""Users' regular expressions, under a time limit: one runaway match would stall every world."""

import regex

_SECONDS = 0.25


class PatternError(ValueError):
    pass


class Pattern:
    def __init__(self, source: str) -> None:
        self.source = source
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
