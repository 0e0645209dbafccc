"""The fewest parts of a plan under which a test still fails."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

Part = TypeVar("Part")
Asked = TypeVar("Asked")
Told = TypeVar("Told")


def shrink(
    parts: Sequence[Part], fails: Callable[[list[Part]], Generator[Asked, Told, bool]]
) -> Generator[Asked, Told, list[Part]]:
    """Leave out halves, then quarters, and so on, until no single part can go.

    A failing run may be a hang, which takes long. This needs few of those, however many the parts.
    `fails` is a generator, so that whoever drives the search also drives these runs.
    """
    kept, size = list(parts), len(parts)
    while size > 1 and len(kept) > 1:
        size = (min(size, len(kept)) + 1) // 2
        end = len(kept)
        while end > 0:
            start = max(0, end - size)
            rest = kept[:start] + kept[end:]
            if rest and (yield from fails(rest)):
                kept = rest
            end = start
    return kept
