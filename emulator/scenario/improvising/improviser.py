"""One improvised turn: every custom tool, every approval, every member of the roster."""

from collections.abc import Iterator
from random import Random

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.calls import CallTools
from emulator.engine.delegation import Assignment, Delegate, FollowUp
from emulator.engine.players import Action, End, Member, Moves, Seen, ToolResult, ToolUse
from emulator.engine.reports import Report
from emulator.engine.speech import Say
from emulator.scenario.improvising.abilities import roster_roles, toolset_calls
from emulator.scenario.improvising.samples import sample
from emulator.scenario.improvising.scalars import UnsatisfiableError


class ImprovisedMember(Member):
    """No script has named it, so it improvises too unless it has an entry."""


class Improviser(Moves):
    """With `ends_turn`, a child reports what came back. Otherwise it says that."""

    def __init__(self, seen: Seen, where: Where, seed: int | None, *, ends_turn: bool) -> None:
        self.where, self._seen = where, seen
        self._seed = f"{seed}/{seen.agent['name']}" if seed else None
        self._came_back: list[str] = []
        self._actions = self._play(Report if ends_turn and not seen.is_primary else Say)

    def next(self) -> Action:
        return next(self._actions, End())

    def see(self, use: ToolUse, result: ToolResult) -> None:
        verb = "was denied" if result.denied else "failed" if result.is_error else "returned"
        self._came_back.append(f"{use.name} {verb}: {result.text}")

    def _play(self, conclude: type[Report | Say]) -> Iterator[Action]:
        seen = self._seen
        yield from map(CallTools, self._batches())
        roles = roster_roles(seen.agent) if seen.is_primary else []
        # A thread for each message would soon reach the session's limit.
        known = [r for r in roles if any(task.thread_id for task in seen.delegations.named(r))]
        if known:
            yield FollowUp(self._assignments(known))
        if new := [role for role in roles if role not in known]:
            yield Delegate(self._assignments(new))
        for role in roles:
            texts = (report.text for report in seen.reports(role) if report)
            self._came_back.append(f"{role} reported: {' '.join(texts) or 'nothing'}")
        yield conclude("\n".join(self._came_back) or f"You said: {seen.message}")

    def _batches(self) -> list[list[ToolUse]]:
        """Calls that are made together. A seed deals them out anew."""
        tools = self._seen.agent["tools"]
        custom = [self._custom_call(tool) for tool in tools if tool["type"] == "custom"]
        asking = [use for tool in tools if tool["type"] != "custom" for use in self._asking(tool)]
        if self._seed is None:
            return [batch for batch in (custom, asking) if batch]
        dice, uses, batches = Random(self._seed), [*custom, *asking], list[list[ToolUse]]()
        for use in dice.sample(uses, len(uses)):
            if not batches or dice.random() < 0.5:
                batches.append([])
            batches[-1].append(use)
        return batches

    def _custom_call(self, tool: Json) -> ToolUse:
        try:
            arguments = sample(tool["input_schema"], self._seed and f"{self._seed}/{tool['name']}")
        except UnsatisfiableError as error:
            raise ScenarioError.at(
                self.where,
                f"cannot improvise an input for the tool {quoted(tool['name'])}: nothing was found "
                f"that satisfies {error}; give it in a script, or in the schema's `examples`",
            ) from None
        return ToolUse(tool["name"], self.where, arguments)

    def _asking(self, toolset: Json) -> list[ToolUse]:
        """Under the policy `auto`, any call may need approval."""
        calls = [call for call in toolset_calls(toolset) if call.policy != "always_allow"]
        return [ToolUse(c.name, self.where, dict(c.input), c.server, "ask") for c in calls[:1]]

    def _assignments(self, roles: list[str]) -> list[Assignment]:
        task = self._seen.message or "Do your part."
        return [Assignment(ImprovisedMember(role, self.where), task) for role in roles]
