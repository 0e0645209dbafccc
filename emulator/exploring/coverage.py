"""What the runs that passed have seen and tried."""

from emulator.exploring.plans import Choice, Plan
from emulator.exploring.runs import Attempt, PointMet


class Coverage:
    def __init__(self) -> None:
        self.points: dict[str, PointMet] = {}
        self.reached_by: dict[Choice, Plan] = {}
        """Each choice that some run could have made, with the plan of the first such run."""
        self.tried: set[Choice] = set()
        self.planned: set[Choice] = set()
        """Singled out for a run, whether or not that run then met their point."""
        self.warnings: set[str] = set()
        self.longest_silence = 0.0

    def add(self, attempt: Attempt) -> None:
        trace, plan = attempt.trace, attempt.run.plan
        for met in trace.points.values():
            self.points.setdefault(met.name, met)
            for kind in met.kinds:
                self.reached_by.setdefault(Choice(kind, met.name), plan)
        self.tried.update(each.choice for each in trace.fired)
        self.warnings |= attempt.outcome.warnings
        self.longest_silence = max(self.longest_silence, trace.longest_silence)
