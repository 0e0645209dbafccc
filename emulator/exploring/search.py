"""The exploration of one test, a run at a time.

A plain run shows the points. Candidate plans follow. Each failure is shrunk to its cause, which
is then spared, and the same plan is tried again for what the failure has hidden.
"""

import itertools
from collections import deque
from collections.abc import Iterator

from emulator.exploring.bugs import Bug, Bugs
from emulator.exploring.candidates import Candidates
from emulator.exploring.options import Options
from emulator.exploring.outcomes import Outcome, Symptom
from emulator.exploring.plans import SERIAL, Choice, Plan
from emulator.exploring.results import Notes, Result, Stop, conclude
from emulator.exploring.runs import Run
from emulator.exploring.shrinking import Shrinker
from emulator.exploring.trials import Attempt, Steps, Trials

_UNSTEADY_BEFORE_GIVING_UP = 3
# The same for any number of jobs, so that the jobs don't change which plans are tried.
_PLANS_AHEAD = 8


class _StoppedError(Exception):
    def __init__(self, reason: Stop, attempt: Attempt | None = None) -> None:
        self.reason, self.attempt = reason, attempt


class Search:
    """Do `run`, and `record` how it went, until there is a `result`."""

    def __init__(self, options: Options) -> None:
        self.options, self._kinds = options, options.kinds()
        self._trials = Trials(options.skipped(), is_audit=options.is_audit)
        self._bugs, self._notes = Bugs(), Notes()
        self._ahead: deque[Plan] = deque()
        self._unsteady = 0
        self.explored = 0
        """The runs so far that count towards the limit."""
        self.news: dict[Bug, str] = {}
        """The findings that are not known ones, with their ids. A worse symptom changes an id."""
        self.result: Result | None = None
        plan = options.plan()
        self._steps = self._explore() if plan is None else self._replay(plan)
        self.run = next(self._steps)

    @property
    def number(self) -> int:
        """The number of `run`."""
        return self._trials.number

    @property
    def upcoming(self) -> list[Run]:
        """The runs that will most likely be asked for later, for a runner with time to spare."""
        plans = itertools.islice(self._ahead, max(0, self.options.runs - self.explored))
        return [run for run in map(self._prepare, plans) if run.plan.choices]

    def record(self, outcome: Outcome) -> str | None:
        """The result says why this run has failed, if it has."""
        symptoms = self._trials.symptoms(Attempt(self.number, self.run, outcome))
        try:
            self.run = self._steps.send(outcome)
        except StopIteration:
            self.result = self._conclude("done")
        except _StoppedError as stop:
            self.result = self._conclude(stop.reason, stop.attempt)
        return symptoms[0].problem if symptoms else None

    def result_so_far(self) -> Result:
        return self.result or self._conclude("interrupted")

    def _conclude(self, reason: Stop, attempt: Attempt | None = None) -> Result:
        return conclude(reason, attempt, self.options, self._trials, self._bugs, self._notes)

    def _replay(self, plan: Plan) -> Steps[None]:
        trials = self._trials
        # An audit's program may keep the ids that it creates in its first run.
        for _ in range(self.options.plain_runs if trials.is_audit else 0):
            yield from self._plain()
        attempt = yield from trials.attempt(trials.in_full(plan))
        if attempt.outcome.needs_plain_runs and not trials.symptoms(attempt):
            while len(trials.plains) < 2:
                yield from self._plain()
        for symptom in trials.symptoms(attempt):
            self._bugs.add(Bug(symptom, attempt, plan))
        is_used = attempt.outcome.worlds or trials.symptoms(attempt)
        raise _StoppedError("replayed" if is_used else "no_request", attempt)

    def _explore(self) -> Steps[None]:
        options = self.options
        while self.explored < options.plain_runs:
            self.explored += 1
            plain = yield from self._plain()
        plans: Iterator[Plan] = itertools.chain(options.remembered(), self._candidates(plain))
        tried, limit = {Plan()}, max(options.runs, self.explored + 1)
        while self.explored < limit:
            self._ahead += itertools.islice(plans, _PLANS_AHEAD - len(self._ahead))
            if not self._ahead:
                break
            plan, was_steady = self._ahead.popleft(), not self._unsteady
            if self._prepare(plan).plan in tried:
                continue
            tried.add(self._prepare(plan).plan)
            self.explored += 1
            yield from self._try(plan)
            if self._unsteady >= _UNSTEADY_BEFORE_GIVING_UP:
                break
            if self._unsteady and was_steady and SERIAL in self._kinds:
                # The client's own threads race, so take the order of its requests in hand.
                plans = (each.plus(Choice(SERIAL)) for each in self._candidates(plain))
                self._ahead.clear()
                limit += self.explored
            if self._notes.lacks_a_plain_run(self._trials) and self.explored < limit:
                self.explored += 1
                yield from self._plain()

    def _candidates(self, plain: Attempt) -> Iterator[Plan]:
        return iter(Candidates(plain.trace, self._trials.coverage, self._kinds))

    def _plain(self) -> Steps[Attempt]:
        is_first = not self._trials.plains
        attempt = yield from self._trials.plain()
        if self._trials.symptoms(attempt):
            raise _StoppedError("fails_plainly" if is_first else "fails_when_repeated", attempt)
        if not attempt.outcome.worlds:
            raise _StoppedError("no_request" if is_first else "no_request_when_repeated", attempt)
        self._notes.add(attempt, self._trials)
        return attempt

    def _prepare(self, plan: Plan) -> Run:
        spared, is_careful = self._bugs.spared, str(plan) in self.options.first
        plan = plan.without(spared | self._trials.skipped)
        return self._trials.prepare(plan, is_careful=is_careful, spared=spared)

    def _try(self, plan: Plan) -> Steps[None]:
        """Again after each bug that it shows, for as long as something of the plan is left."""
        while True:
            spared = self._bugs.spared
            found = yield from self._trials.attempt(self._prepare(plan))
            self._notes.add(found, self._trials)
            for symptom in self._trials.symptoms(found):
                if not self._bugs.explain(found, symptom):
                    yield from self._investigate(found, symptom)
            if self._bugs.spared == spared or not self._prepare(plan).plan.choices:
                return

    def _investigate(self, found: Attempt, symptom: Symptom) -> Steps[None]:
        trials, bugs = self._trials, self._bugs
        bug = yield from Shrinker(trials, bugs, found, symptom).pin_down(self._kinds)
        is_new = not (bug and bug.key in bugs.by_key)
        if is_new:  # The cause may be what earlier runs have left behind, or the time of day.
            yield from self._plain()
        if bug is None:
            # One run is no evidence for what is only inferred, from a comparison or a short wait.
            if symptom.is_inferred or found.trace.was_hasty:
                return
            self._unsteady += 1
            bug = Bug(symptom, found, found.as_planned, is_steady=False)
        if symptom not in trials.symptoms(bug.attempt):
            return
        bug = bugs.add(bug)
        if bug.is_steady and not bug.is_among(self.options.ids()):
            self.news[bug] = bug.id
            if len(self.news) == self.options.max_findings:
                raise _StoppedError("max_findings")
