"""What a user asks of a search."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from emulator.base.text import quoted
from emulator.exploring.bugs import ID_LENGTH
from emulator.exploring.plans import Choice, Plan, kinds_in_scope, words_in
from emulator.schema.explorations import DEFAULT_RUNS


@dataclass(frozen=True)
class Options:
    """Raises ValueError for a word that is no plan, no id, or nothing that can be skipped."""

    runs: int = DEFAULT_RUNS
    """The most runs that look for a failure. Those that shrink one come on top."""
    cuts: bool = False
    deep: bool = True
    fatal: bool = False
    skip: Sequence[str] = ()
    first: Sequence[str] = ()
    """Plans that have failed before."""
    replay: str | None = None
    known: Sequence[str] = ()
    max_findings: int | None = None
    is_audit: bool = False
    """Whether every check that needs no assertion fails a run."""
    plain_runs: int = 1
    fatal_option: str = "may_raise"
    """What the user calls `fatal`."""
    replay_option: str = "--emulator-replay="
    """What the user puts before a plan."""

    def __post_init__(self) -> None:
        for name, check in (("skip", self.skipped), ("replay", self.plan), ("known", self.ids)):
            try:
                check()
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None

    def skipped(self) -> frozenset[Choice]:
        """A replay makes the kinds of choice that it names, even if the search leaves them out."""
        replayed = {Choice(kind) for kind in (self.plan() or Plan()).kinds}
        return frozenset(map(Choice.parse_skipped, words_in(self.skip))) - replayed

    def plan(self) -> Plan | None:
        return None if self.replay is None else Plan.parse(self.replay)

    def ids(self) -> list[str]:
        ids = list(dict.fromkeys(word.lower() for word in words_in(self.known)))
        for each in ids:
            if not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", each):
                raise ValueError(
                    f"expected the id of a finding, such as 3fa9c1, not {quoted(each)}"
                )
        return ids

    def kinds(self) -> set[str]:
        in_scope = kinds_in_scope(cuts=self.cuts, deep=self.deep, fatal=self.fatal)
        return in_scope - {choice.kind for choice in self.skipped() if not choice.place}

    def remembered(self) -> list[Plan]:
        """A cache may hold a plan that another release wrote, which is no mistake of the user's."""
        plans = []
        for text in self.first:
            try:
                plans.append(Plan.parse(text))
            except ValueError:
                continue
        return [plan for plan in plans if plan.choices and plan.kinds <= self.kinds()]
