"""The distinct bugs that a search has found, and how it keeps clear of them to find the rest."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from emulator.exploring.causes import (
    FAILURES,
    NO_CLEANUP,
    NO_RECONNECT,
    RACE,
    TIMING,
    Cause,
    cause_of,
)
from emulator.exploring.outcomes import Symptom
from emulator.exploring.plans import LOSSES, QUIRKS, REFUSALS, SERIAL, SHUFFLE, Choice, Plan
from emulator.exploring.runs import FiredChoice
from emulator.exploring.trials import Attempt

ID_LENGTH = 6
# After this many places, a bug is taken to show wherever its kind of choice is made.
_PLACES_TRIED = 4


@dataclass(eq=False)
class Bug:
    """One cause and one symptom, with the run that shows them best."""

    symptom: Symptom
    attempt: Attempt
    plan: Plan
    is_steady: bool = True
    """Whether every replay of the plan has failed."""
    other_kinds: set[str] = field(default_factory=set)
    """The kinds of choice, beyond the plan's, under which the bug has shown too."""
    repeats: int = 0

    @property
    def causes(self) -> list[Cause]:
        """Timing only sets the stage, if anything else was needed."""
        if not self.is_steady:
            return [RACE]
        causes = {cause_of(each, self.symptom.code) for each in self.attempt.trace.fired}
        return [NO_RECONNECT] if NO_RECONNECT in causes else sorted(causes - {TIMING} or causes)

    @property
    def key(self) -> tuple[str, ...]:
        """The same for two ways to provoke one bug, and whatever the search's order."""
        causes = tuple(word for cause in self.causes for word in cause)
        # The symptom of these depends only on the kind of cut, or on when the agent fails.
        if self.causes in ([NO_RECONNECT], [NO_CLEANUP]):
            return causes
        return (*causes, self.symptom.code, self.symptom.signature)

    @property
    def id(self) -> str:
        """A team that accepts a loud failure has not accepted a silent one of the same cause."""
        is_loud = self.causes == [NO_RECONNECT] and not self.symptom.is_silent
        return _digest([*self.key, *(["loud"] if is_loud else [])])

    def is_among(self, known: Collection[str]) -> bool:
        """The id of a silent failure also accepts the loud one."""
        return self.id in known or _digest([*self.key]) in known

    @property
    def culprit(self) -> FiredChoice | None:
        """The choice that is easiest to do without: a quirk, or else the last that mattered."""
        code, fired = self.symptom.code, self.attempt.trace.fired
        mattered = [each for each in fired if cause_of(each, code) in self.causes]
        mattered = [each for each in mattered if each.choice.kind != SERIAL]
        quirks = [each for each in mattered if each.choice.kind in QUIRKS]
        return (quirks or mattered)[-1] if mattered else None


class Bugs:
    def __init__(self) -> None:
        self.by_key: dict[tuple[str, ...], Bug] = {}
        self.spared: frozenset[Choice] = frozenset()
        """Later runs make none of these choices, which would hide other bugs behind these."""

    def __iter__(self) -> Iterator[Bug]:
        """The worst first."""
        return iter(sorted(self.by_key.values(), key=lambda bug: bug.symptom.rank))

    def add(self, new: Bug) -> Bug:
        """As a bug of its own, or as another way to provoke one that is known."""
        bug = self.by_key.setdefault(new.key, new)
        if bug is not new and new.is_steady:
            bug.repeats += 1
            bug.other_kinds |= bug.plan.kinds | {new.culprit.choice.kind if new.culprit else ""}
            if new.symptom.rank < bug.symptom.rank:
                bug.symptom, bug.attempt, bug.plan = new.symptom, new.attempt, new.plan
            bug.other_kinds -= {"", *bug.plan.kinds}
        self.spared |= set(_to_spare(new, bug.repeats))
        return bug

    def suspects(self, attempt: Attempt, symptom: Symptom) -> list[Choice]:
        """The choices of the run that have the cause of a known bug with this symptom."""
        bugs = [b for b in self if b.symptom == symptom or b.causes == [NO_RECONNECT]]
        causes = {cause for bug in bugs for cause in bug.causes}
        fired = attempt.trace.fired
        return [each.choice for each in fired if cause_of(each, symptom.code) in causes]

    def explain(self, attempt: Attempt, symptom: Symptom) -> bool:
        """Whether an agent has failed in the run, and a known bug shows after any such failure."""
        causes = {cause_of(each, symptom.code) for each in attempt.trace.fired} & {*FAILURES}
        known = (bug for bug in self if bug.symptom == symptom or bug.causes == [NO_CLEANUP])
        return symptom.code != "hang" and any({*b.causes} <= causes for b in known if b.causes)


def _digest(words: list[str]) -> str:
    """Users store ids, so the words that go into one must stay as they are in every release."""
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:ID_LENGTH]


def _to_spare(bug: Bug, repeats: int) -> Iterator[Choice]:
    """As little as will do, since another bug may need the same kind of choice elsewhere."""
    if (culprit := bug.culprit) is None:
        return
    kind, parts = culprit.choice.kind, culprit.choice.place.split("/")
    cause, is_hang = cause_of(culprit, bug.symptom.code), bug.symptom.code == "hang"
    if cause in FAILURES and not is_hang:
        return  # Such runs are cheap, and the summary wants what the client says after each.
    if kind in (*REFUSALS, *LOSSES):
        family = {"no_retry": (*REFUSALS, *LOSSES), "repeated_write": LOSSES}
        kinds = family.get(cause.name, REFUSALS if kind in REFUSALS else LOSSES)
        yield from (Choice(each, "/".join(parts[:-1])) for each in kinds)
    elif (
        kind == SHUFFLE
        or kind == "at_once"
        or cause.name in ("no_reconnect", "stall")
        or repeats >= _PLACES_TRIED
        or (is_hang and cause != TIMING)  # Each hang costs a wait.
    ):
        yield Choice(kind)
    else:
        yield Choice(kind, "/".join(parts[: 2 if cause == TIMING else -1]))
