"""The exploration of one test, a run at a time. Whoever runs the test drives the search."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from emulator.exploring import telling
from emulator.exploring.candidates import Candidates
from emulator.exploring.coverage import Coverage
from emulator.exploring.plans import (
    FATAL,
    LATE_SENDS,
    SERIAL,
    Choice,
    Plan,
    check_skipped,
    kinds_in_scope,
)
from emulator.exploring.runs import Attempt, Outcome, Run
from emulator.exploring.shrinking import shrink

T = TypeVar("T")
Steps = Generator[Run, Outcome, T]

# Longer than the SDKs' first back-off after a connection has dropped.
_SHORTEST_WAIT = 1.0
_REPLAYS = 5
_UNSTEADY_BEFORE_GIVING_UP = 3
_ONE_AT_A_TIME = Choice(SERIAL)
# Each settles a race between a client's own threads: its writes then come first, or last.
_TIE_BREAKERS = (_ONE_AT_A_TIME, LATE_SENDS)


@dataclass(frozen=True)
class Result:
    passed: bool
    run: int
    """The number of the run to show."""
    plan: str | None
    text: str


class Search:
    """Do `run`, and `record` how it went, until there is a `result`."""

    def __init__(
        self,
        runs: int,
        *,
        cuts: bool = False,
        deep: bool = True,
        skip: Iterable[str] = (),
        fatal: bool = False,
        first: Iterable[str] = (),
        replay: str | None = None,
        fatal_option: str = "may_raise",
    ) -> None:
        """Raises ValueError for what cannot be skipped, or a `replay` that is no plan."""
        self._runs, self._skipped = runs, tuple(map(check_skipped, skip))
        self._missing_option = fatal_option if deep and not fatal else None
        self._allowed = kinds_in_scope(cuts=cuts, deep=deep) - {
            *self._skipped,
            *(() if fatal else FATAL),
        }
        self._first = [plan for plan in map(_remembered, first) if self._permits(plan)]
        self._coverage = Coverage()
        self._trusts_short_waits = True
        self.number = 1
        self.result: Result | None = None
        self._steps = self._explore() if replay is None else self._replay(Plan.parse(replay))
        self.run = next(self._steps)

    def record(self, outcome: Outcome) -> None:
        try:
            self.run = self._steps.send(outcome)
            self.number += 1
        except StopIteration as end:
            self.result = end.value

    def _replay(self, plan: Plan) -> Steps[Result]:
        attempt = yield from self._attempt(Run(plan))
        shown = str(plan) if attempt.failed else None
        return Result(not attempt.failed, attempt.number, shown, telling.replayed(attempt))

    def _explore(self) -> Steps[Result]:
        plain = yield from self._attempt(Run(Plan()))
        if plain.failed:
            return Result(False, plain.number, None, telling.FAILS_PLAINLY)
        if not plain.trace.points:
            return Result(True, plain.number, None, telling.NOTHING_TO_EXPLORE)

        plans: Iterator[Plan] = itertools.chain(self._first, self._candidates(plain))
        unsteady: list[Attempt] = []
        last_run = self._runs
        while self.number < last_run and (plan := next(plans, None)):
            found, steady = yield from self._try(plan)
            if found.failed:
                plain_again = yield from self._attempt(Run(Plan()))
                if plain_again.failed:
                    return Result(False, plain_again.number, None, telling.FAILS_WHEN_REPEATED)
            if steady:
                text = telling.failed(steady, found_in=found.number)
                return Result(False, steady.number, str(steady.run.plan), text)
            if found.failed:
                unsteady.append(found)
                if len(unsteady) == _UNSTEADY_BEFORE_GIVING_UP:
                    break
                if len(unsteady) == 1:
                    # The client's own threads race, so take the order of its requests in hand.
                    plans = (each.plus(_ONE_AT_A_TIME) for each in self._candidates(plain))
                    last_run = self.number + self._runs
        if unsteady:
            first = unsteady[0]
            return Result(False, first.number, str(_as_planned(first)), telling.unsteady(first))
        text = telling.covered(self.number, self._coverage, self._skipped, self._missing_option)
        return Result(True, plain.number, None, text)

    def _candidates(self, plain: Attempt) -> Candidates:
        return Candidates(plain.trace, self._coverage, self._allowed)

    def _try(self, plan: Plan) -> Steps[tuple[Attempt, Attempt | None]]:
        """The run under this plan, and if it failed, a smaller one that fails every time."""
        is_last = self.number + 1 == self._runs  # No run is left to clear a suspicion.
        wait = self._short_wait if self._trusts_short_waits and not is_last else None
        found = yield from self._attempt(Run(plan, is_careful=plan in self._first, short_wait=wait))
        if found.is_only_suspect:
            # Most often the client was only backing off, which one longer wait shows.
            again = yield from self._attempt(replace(found.run, short_wait=3 * self._short_wait))
            if not again.failed and again.trace.longest_silence > _SHORTEST_WAIT / 2:
                return again, None
        steady = (yield from self._pin_down(found)) if found.failed else None
        if found.is_only_suspect and not steady:
            self._trusts_short_waits = False
            return (yield from self._try(plan))
        return found, steady

    def _pin_down(self, found: Attempt) -> Steps[Attempt | None]:
        """The last of several failures in a row under a shrunk plan, if any plan is that steady."""
        forms = dict.fromkeys([_as_fired(found), _as_planned(found)])
        pins: list[list[Choice]] = [] if SERIAL in found.run.plan.kinds else [[]]
        pins += [[each] for each in _TIE_BREAKERS if self._permits(Plan((each,)))]
        for pinned, form in itertools.product(pins, forms):
            if (choices := (yield from self._shrink(form, pinned))) is None:
                continue
            for _ in range(_REPLAYS - 1):
                if not (yield from self._fails(choices)):
                    break
            else:
                proof = yield from self._attempt(Run(Plan.of(choices)))
                if proof.failed:
                    return proof
                if found.is_only_suspect:
                    return None
        return None

    def _shrink(self, plan: Plan, pinned: list[Choice]) -> Steps[list[Choice] | None]:
        """None if it does not fail again. Without what is pinned, a run could fail by luck."""
        choices = [each for each in plan.choices if each not in pinned]
        if not (yield from self._fails([*choices, *pinned])):
            return None
        fewest = yield from shrink(choices, lambda fewer: self._fails([*fewer, *pinned]))
        return [*fewest, *pinned]

    def _fails(self, choices: Iterable[Choice]) -> Steps[bool]:
        attempt = yield from self._attempt(Run(Plan.of(choices), short_wait=self._short_wait))
        return attempt.failed

    def _attempt(self, run: Run) -> Steps[Attempt]:
        outcome = yield replace(run, skipped=self._skipped)
        attempt = Attempt(self.number, run, outcome)
        if not attempt.failed:
            self._coverage.add(attempt)
        return attempt

    @property
    def _short_wait(self) -> float:
        return max(_SHORTEST_WAIT, 2.5 * self._coverage.longest_silence)

    def _permits(self, plan: Plan) -> bool:
        return bool(plan.choices) and plan.kinds <= {*self._allowed, SERIAL}


def _remembered(text: str) -> Plan:
    """A cache may hold a plan that another release wrote, which is no mistake of the user's."""
    try:
        return Plan.parse(text)
    except ValueError:
        return Plan()


def _as_fired(attempt: Attempt) -> Plan:
    """With a choice for each single point, where the plan may have had one for many."""
    return Plan.of(each.choice for each in attempt.trace.fired)


def _as_planned(attempt: Attempt) -> Plan:
    unmet = attempt.unmet
    return Plan.of(each for each in attempt.run.plan.choices if each not in unmet)
