"""Rounds of measurement, and the rows that report them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from time import perf_counter

HEADING = "| Measure | Emulator | Compared with | Target | Holds |\n| --- | --- | --- | --- | --- |"


@dataclass(frozen=True)
class Row:
    measure: str
    figure: str
    compared_with: str
    target: str = ""
    holds: bool | None = None
    """None in a row that only gives context."""

    def __str__(self) -> str:
        verdict = {True: "yes", False: "**no**", None: ""}[self.holds]
        cells = self.measure, self.figure, self.compared_with, self.target, verdict
        return f"| {' | '.join(cells)} |"


def interleaved(rounds: int, *trials: Callable[[], Sequence[float]]) -> list[list[float]]:
    """The median of each figure of each trial. They take turns, so noise falls on all alike."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [
        [median(values) for values in zip(*runs, strict=True)]
        for runs in zip(*results, strict=True)
    ]


def milliseconds(action: Callable[[], object], times: int = 1) -> float:
    """How long the action takes, at the median."""
    taken = []
    for _ in range(times):
        start = perf_counter()
        action()
        taken.append((perf_counter() - start) * 1000)
    return median(taken)
