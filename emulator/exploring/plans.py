"""Shallow exploration: a test under many seeds, each with its own interleaving and quirks."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from emulator.base.text import quoted, suggest
from emulator.exploring.choices import CUTS, QUIRKS, DeepPlan

# A stall is left out: surviving one takes a timeout, and so real time.
_CUTS = tuple(cut for cut in CUTS if cut != "stall")
_CUT = re.compile(rf"({'|'.join(_CUTS)})@([0-9]{{1,6}})")
_LATEST_CUT = 30


@dataclass(frozen=True)
class Plan:
    """Written as `7:stale_idle,reset@5`, where the stream is reset after its fifth event."""

    seed: int
    disorders: tuple[str, ...] = ()

    @classmethod
    def draw(cls, seed: int, *, cuts: bool) -> "Plan":
        dice = random.Random(seed)
        disorders = [name for name in QUIRKS if dice.random() < 0.5]
        for _ in range(dice.randint(1, 2) if cuts else 0):
            disorders.append(f"{dice.choice(_CUTS)}@{dice.randint(0, _LATEST_CUT)}")
        return cls(seed, tuple(dict.fromkeys(disorders)))

    @classmethod
    def parse(cls, text: str) -> "Plan":
        seed, _, rest = text.partition(":")
        if not re.fullmatch("[0-9]{1,18}", seed):
            raise ValueError(f"expected a plan such as 7:stale_idle,reset@5, not {quoted(text)}")
        disorders = tuple(filter(None, rest.split(",")))
        for name in disorders:
            if name not in QUIRKS and not _CUT.fullmatch(name):
                raise ValueError(f"unknown quirk {quoted(name)}; {suggest(name, QUIRKS)}")
        return cls(int(seed), disorders)

    def __str__(self) -> str:
        return f"{self.seed}:{','.join(self.disorders)}".rstrip(":")

    def settings(self) -> dict[str, Any]:
        quirks, faults = {}, []
        for name in self.disorders:
            if cut := _CUT.fullmatch(name):
                after = {"after": int(cut[2])} if int(cut[2]) else {}
                faults.append({"stream": "*", "cut": cut[1], "optional": True, **after})
            else:
                quirks[name] = True
        return {"seed": self.seed, "quirks": quirks, "faults": faults}

    def describe(self) -> str:
        needed = ", ".join(self.disorders) or "no quirk and no fault"
        return f"seed {self.seed} fails, with {needed}"

    def reduced(self, fails: Callable[["Plan"], bool]) -> "Plan":
        """The fewest disorders under which it still fails.

        A failing run may be a hang that takes `stuck_after` to end, so the likeliest answers, none
        and a single one, are tried first.
        """
        for few in [(), *((each,) for each in self.disorders)]:
            if few == self.disorders or fails(replace(self, disorders=few)):
                return replace(self, disorders=few)
        plan = self
        for disorder in self.disorders:
            rest = tuple(each for each in plan.disorders if each != disorder)
            if len(rest) > 1 and fails(replace(plan, disorders=rest)):
                plan = replace(plan, disorders=rest)
        return plan


def parse_any(text: str) -> Plan | DeepPlan:
    """A plan that either kind of exploration has printed."""
    return DeepPlan.parse(text) if DeepPlan.is_meant_by(text) else Plan.parse(text)
