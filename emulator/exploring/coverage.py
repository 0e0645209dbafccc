"""What the runs that passed have seen and tried."""

from emulator.exploring.choices import Choice, DeepPlan
from emulator.exploring.runs import Attempt, Opening


class Coverage:
    def __init__(self) -> None:
        self.openings: dict[str, Opening] = {}
        self.reached_by: dict[Choice, DeepPlan] = {}
        """Each choice that some run could have made, with the plan of the first such run."""
        self.tried: set[Choice] = set()
        self.planned: set[Choice] = set()
        """Singled out for a run, whether or not that run then met their point."""
        self.warnings: set[str] = set()
        self.longest_silence = 0.0

    def add(self, attempt: Attempt) -> None:
        trace, plan = attempt.trace, attempt.run.plan
        for opening in trace.openings.values():
            self.openings.setdefault(opening.name, opening)
            for kind in opening.kinds:
                self.reached_by.setdefault(Choice(kind, opening.name), plan)
        self.tried.update(each.choice for each in trace.happenings)
        self.warnings |= attempt.outcome.warnings
        self.longest_silence = max(self.longest_silence, trace.longest_silence)
