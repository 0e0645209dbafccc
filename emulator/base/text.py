"""Helpers for names, and for the messages that quote them."""

import difflib
import unicodedata
from collections.abc import Iterable

_LISTED = 24


def canonical(text: str) -> str:
    """Editors and operating systems disagree on how to compose accents."""
    return unicodedata.normalize("NFC", text)


def printable(text: str) -> str:
    """Escape whatever would steer a terminal or start a new line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: str, limit: int = 80) -> str:
    return '"' + (text if len(text) <= limit else text[:limit] + "...") + '"'


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:200].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """What to append to "unknown word": the nearest choice, or else all of them."""
    choices = sorted(set(choices))
    if match := nearest(word, choices):
        return f"did you mean {quoted(match)}?"
    if not choices:
        return "there are none"
    more = ", ..." if len(choices) > _LISTED else ""
    return f"expected one of: {', '.join(choices[:_LISTED])}{more}"
