"""Rows that compare the time of two trials, which take turns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.table import Row, interleaved


@dataclass(frozen=True)
class Ratio:
    """A trial starts a server of its own, and returns the milliseconds that count."""

    measure: str
    trial: Callable[[], float]
    compared_with: str
    baseline: Callable[[], float]
    at_most: float

    def row(self, rounds: int) -> Row:
        [time], [base] = interleaved(rounds, lambda: [self.trial()], lambda: [self.baseline()])
        return Row(
            self.measure,
            f"{time:,.0f} ms ({time / base:.1f}x)",
            f"{self.compared_with}: {base:,.0f} ms",
            f"at most {self.at_most:g}x",
            time <= self.at_most * base,
        )


def tenfold(noun: str, few: int, trial: Callable[[int], float]) -> Ratio:
    """Ten times as many may take 13 times as long."""
    many = 10 * few
    return Ratio(
        f"Time for {many:,} {noun}", partial(trial, many), f"{few:,}", partial(trial, few), 13
    )
