"""What the runs have seen and tried."""

from emulator.exploring.plans import Choice, Plan
from emulator.exploring.runs import PointMet, Trace


class Coverage:
    def __init__(self) -> None:
        self.points: dict[str, PointMet] = {}
        self.reached_by: dict[Choice, Plan] = {}
        """Each choice that a passing run could have made, with the plan of the first such run."""
        self.tried: set[Choice] = set()
        self.planned: set[Choice] = set()
        """Singled out for a run, whether or not that run then met their point."""
        self.longest_silence = 0.0

    def add(self, plan: Plan, trace: Trace, *, has_passed: bool) -> None:
        self.longest_silence = max(self.longest_silence, trace.longest_silence)
        self.tried.update(each.choice for each in trace.fired)
        for met in trace.points.values() if has_passed else ():
            self.points.setdefault(met.name, met)
            for kind in met.kinds:
                self.reached_by.setdefault(Choice(kind, met.name), plan)
