"""From a run that failed to the fewest choices under which it fails every time."""

import itertools
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

from emulator.exploring.bugs import Bug, Bugs
from emulator.exploring.outcomes import Symptom
from emulator.exploring.plans import FATAL, LATE_SENDS, LOSSES, SERIAL, Choice, Plan
from emulator.exploring.runs import FiredChoice
from emulator.exploring.trials import Attempt, Steps, Trials

Part = TypeVar("Part")
Asked = TypeVar("Asked")
Told = TypeVar("Told")

_FAILURES_IN_A_ROW = 5
# Each settles a race between a client's own threads: its writes then come first, or last.
_TIE_BREAKERS = (Choice(SERIAL), LATE_SENDS)
# The last wait of a bug that was only ever seen in haste is this many times as long.
_PATIENCE_OF_A_PROOF = 3


class Shrinker:
    """Works on one symptom of one run."""

    def __init__(self, trials: Trials, bugs: Bugs, found: Attempt, symptom: Symptom) -> None:
        self._trials, self._bugs, self._found, self._symptom = trials, bugs, found, symptom
        self._shown_by: dict[Plan, Bug] = {}
        if found.as_fired == found.run.plan or len(found.as_fired.choices) == 1:
            self._shown_by[found.as_fired] = Bug(symptom, found, found.as_fired)

    def pin_down(self, allowed: Iterable[str]) -> Steps[Bug | None]:
        """None if no plan makes the symptom show every time."""
        found, kinds = self._found, set(allowed)
        forms = dict.fromkeys([found.as_fired, found.as_planned])
        pins: list[list[Choice]] = [] if SERIAL in found.run.plan.kinds else [[]]
        pins += [
            [each]
            for each in _TIE_BREAKERS
            if each.kind in kinds and not each.is_among(self._trials.skipped)
        ]
        for pinned, form in itertools.product(pins, forms):
            bug = yield from self._fewest([c for c in form.choices if c not in pinned], pinned)
            if bug and (bug.key in self._bugs.by_key or (yield from self._repeats(bug))):
                return bug
        return None

    def _fewest(self, choices: list[Choice], pinned: list[Choice]) -> Steps[Bug | None]:
        """Without what is pinned, a run could fail by luck."""

        def fails(fewer: list[Choice]) -> Steps[bool]:
            plan = Plan.of([*fewer, *pinned])
            return plan in self._shown_by or (yield from self._show(plan)) is not None

        # Most often one choice is enough: a known bug's, one that does great harm, or the last.
        suspects = self._bugs.suspects(self._found, self._symptom)
        harmful = [each.choice for each in self._found.trace.fired if _does_great_harm(each)]
        likely = [each for each in [*suspects[-1:], *harmful[:1], *choices[-1:]] if each in choices]
        for guess in [*([each] for each in dict.fromkeys(likely)), choices]:
            if (yield from fails(guess)):
                return self._shown_by[Plan.of([*(yield from shrink(guess, fails)), *pinned])]
        return None

    def _repeats(self, bug: Bug) -> Steps[bool]:
        """Whether the plan fails again and again. A run that has to wait is repeated less."""
        found, trace = self._found, bug.attempt.trace
        if "long_turn" in bug.plan.kinds:
            return True
        if found.trace.was_hasty:
            if not (yield from self._show(bug.plan, _PATIENCE_OF_A_PROOF)):
                self._trials.distrust_short_waits()
                return False
            return True
        is_slow = trace.hung or trace.slow_timeout
        so_far = 1 if bug.attempt is found else 2
        for _ in range(so_far, 2 if is_slow else _FAILURES_IN_A_ROW):
            if not (yield from self._show(bug.plan)):
                return False
        return True

    def _show(self, plan: Plan, patience: float = 1) -> Steps[Bug | None]:
        attempt = yield from self._trials.attempt(self._trials.prepare(plan, patience=patience))
        symptom = next((s for s in self._trials.symptoms(attempt) if s == self._symptom), None)
        if symptom is None:
            self._shown_by.pop(plan, None)
            return None
        self._shown_by[plan] = Bug(symptom, attempt, plan)
        return self._shown_by[plan]


def _does_great_harm(fired: FiredChoice) -> bool:
    kind = fired.choice.kind
    return kind in FATAL or (kind in LOSSES and fired.subject == "user.message")


def shrink(
    parts: Sequence[Part], fails: Callable[[list[Part]], Generator[Asked, Told, bool]]
) -> Generator[Asked, Told, list[Part]]:
    """Leave out halves, then quarters, and so on, until no single part can go.

    A failing run may be a hang, which takes long. This needs few of those, however many the parts.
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
