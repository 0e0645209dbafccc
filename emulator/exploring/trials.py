"""The runs of one search, and what the search has learnt from them.

Whoever runs the test drives the search. So every step that needs a run is a generator: it yields
the `Run`, and is sent its `Outcome`.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import TypeVar

from emulator.exploring.coverage import Coverage
from emulator.exploring.outcomes import Outcome, Symptom
from emulator.exploring.plans import Choice, Plan
from emulator.exploring.runs import Run, Trace
from emulator.judging.conduct import Conduct

T = TypeVar("T")
Steps = Generator[Run, Outcome, T]

# Longer than the SDKs' first back-off after a connection has dropped.
_SHORTEST_WAIT = 1
# The first two and the latest: the latest shows what has changed outside since, such as the time.
_FIRST_PLAIN_RUNS_KEPT = 2
_SPARE_EVENTS, _MOST_TIMES_THE_EVENTS = 1000, 20


@dataclass(frozen=True)
class Attempt:
    number: int
    run: Run
    outcome: Outcome

    @property
    def trace(self) -> Trace:
        return self.outcome.trace

    @property
    def as_fired(self) -> Plan:
        """With a choice for each single point, where the plan may have had one for many."""
        return Plan.of(each.choice for each in self.trace.fired)

    @property
    def as_planned(self) -> Plan:
        """The plan without the choices that never fired."""
        fired = {each.cause for each in self.trace.fired}
        return Plan.of(each for each in self.run.plan.choices if each in fired)

    @property
    def unmet(self) -> list[Choice]:
        met = {*self.as_planned.choices, *self.trace.held_back}
        return [choice for choice in self.run.plan.choices if choice not in met]


class Trials:
    def __init__(self, skipped: frozenset[Choice], *, is_audit: bool) -> None:
        self.skipped, self.is_audit = skipped, is_audit
        self.number = 0
        """The number of the run that is under way."""
        self.coverage = Coverage()
        self.plains: list[Conduct] = []
        self._endless_waits: set[str] = set()
        self._survives_resets = False
        self._most_events: int | None = None

    def prepare(
        self,
        plan: Plan,
        *,
        is_careful: bool = True,
        spared: frozenset[Choice] = frozenset(),
        patience: float = 1,
    ) -> Run:
        """`patience` is a factor for the short wait."""
        wait = patience * max(_SHORTEST_WAIT, math.ceil(2.5 * self.coverage.longest_silence))
        return replace(
            self.in_full(plan),
            is_careful=is_careful,
            left_out=self.skipped | spared,
            endless_waits=frozenset(self._endless_waits),
            short_wait=wait,
            survives_resets=self._survives_resets,
        )

    def in_full(self, plan: Plan) -> Run:
        """A run in which no wait is cut short."""
        return Run(
            plan, left_out=self.skipped, is_audit=self.is_audit, most_events=self._most_events
        )

    def attempt(self, run: Run) -> Steps[Attempt]:
        self.number += 1
        attempt = Attempt(self.number, run, (yield run))
        self._endless_waits |= attempt.trace.endless_waits
        has_passed = not self.symptoms(attempt)
        self.coverage.add(run.plan, attempt.trace, has_passed=has_passed)
        resets = (each for each in attempt.trace.fired if each.choice.kind == "reset")
        self._survives_resets |= has_passed and any(each.reaction == "repeated" for each in resets)
        return attempt

    def plain(self) -> Steps[Attempt]:
        """A run with nothing going wrong. If it passes, later runs are compared with it."""
        attempt = yield from self.attempt(self.in_full(Plan()))
        if not self.symptoms(attempt):
            self.plains[_FIRST_PLAIN_RUNS_KEPT:] = [attempt.outcome.conduct]
            self._most_events = _SPARE_EVENTS + _MOST_TIMES_THE_EVENTS * attempt.trace.events
        return attempt

    def symptoms(self, attempt: Attempt) -> list[Symptom]:
        plains = self.plains if attempt.trace.fired else []
        return attempt.outcome.symptoms(plains, is_audit=self.is_audit)

    def distrust_short_waits(self) -> None:
        """A client has recovered from a way of waiting that had once been endless."""
        self._endless_waits.clear()
