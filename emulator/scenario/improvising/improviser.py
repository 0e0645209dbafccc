"""One improvised turn: every custom tool, every approval, every member of the roster."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import permissions
from emulator.engine.calls import CallTools
from emulator.engine.delegation import Assignment, Delegate, FollowUp
from emulator.engine.players import (
    Action,
    End,
    Member,
    Moves,
    Permission,
    Seen,
    Shape,
    ToolResult,
    ToolUse,
)
from emulator.engine.reports import Report, Tell
from emulator.engine.speech import Say
from emulator.scenario.improvising.abilities import roster_roles, toolset_calls
from emulator.scenario.improvising.prose import AFTER_REPORT, SAMPLE_MARKDOWN, block_starts
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError

_MANY_ROUNDS = 12


class ImprovisedMember(Member):
    """No script has named it, so it improvises too unless it has an entry."""


class Improviser(Moves):
    """With `ends_turn`, a child reports what came back. Otherwise it says that."""

    def __init__(self, seen: Seen, where: Where, seed: int | None, *, ends_turn: bool) -> None:
        self.where, self._seen = where, seen
        self._seed = f"{seed}/{seen.agent['name']}" if seed else None
        self._reports = ends_turn and not seen.is_primary
        self._came_back: list[str] = []
        self._actions = self._play()

    def next(self) -> Action:
        return next(self._actions, End())

    def see(self, use: ToolUse, result: ToolResult) -> None:
        verb = "was denied" if result.denied else "failed" if result.is_error else "returned"
        self._came_back.append(f"{use.name} {verb}: {result.text}")

    def _play(self) -> Iterator[Action]:
        seen, tools = self._seen, self._seen.agent["tools"]
        custom = [self._custom_call(tool) for tool in tools if tool["type"] == "custom"]
        asking = [use for tool in tools if tool["type"] != "custom" for use in self._asking(tool)]
        # A toolset under `auto` usually asks. Where there is none, a custom tool's call may.
        judged = self._under_auto(asking) or self._under_auto(custom)[:1]
        shapes = self._shapes([*custom, *asking], judged)
        verdict: Permission = "ask" if "auto_approval" in shapes else "allow"
        custom, asking = (
            [replace(use, expect=verdict) if use in judged else use for use in uses]
            for uses in (custom, asking)
        )
        batches = self._batches(custom, asking)
        yield from map(CallTools, batches)
        yield from self._delegate()
        text = "\n".join(self._came_back) or f"You said: {seen.message}"
        if "many_rounds" in shapes:  # They come last, so that they change no result in the text.
            repeated = [*custom, *asking][0]
            yield from (CallTools([replace(repeated)]) for _ in range(len(batches), _MANY_ROUNDS))
        yield from self._conclude(text, shapes)

    def _shapes(self, uses: list[ToolUse], judged: list[ToolUse]) -> frozenset[Shape]:
        applies: dict[Shape, bool] = {
            "many_rounds": bool(uses),
            "auto_approval": bool(judged),
            "several_blocks": not self._reports,
        }
        applicable = tuple(shape for shape, does in applies.items() if does)
        usual = frozenset[Shape](["auto_approval" for use in judged if use.expect == "ask"])
        return self._seen.manner.shapes(applicable, usual) if applicable else usual

    def _under_auto(self, uses: list[ToolUse]) -> list[ToolUse]:
        return [use for use in uses if permissions.policy_of(self._seen.agent, use) == "auto"]

    def _delegate(self) -> Iterator[Action]:
        seen = self._seen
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

    def _conclude(self, text: str, shapes: frozenset[Shape]) -> Iterator[Action]:
        seen = self._seen
        if self._reports and seen.is_subagent:
            yield from (Tell(text), Say(AFTER_REPORT))
        elif self._reports:  # A workflow's thread has no request after its report.
            yield Report(text)
        else:
            if seen.is_primary and seen.manner.answers_at_length():
                text += f"\n\n{SAMPLE_MARKDOWN}"
            yield Say(text, block_starts=block_starts(text) if "several_blocks" in shapes else ())

    def _batches(self, custom: list[ToolUse], asking: list[ToolUse]) -> list[list[ToolUse]]:
        """Calls that are made together. A seed deals them out anew."""
        if self._seed is None:
            return [batch for batch in (custom, asking) if batch]
        dice, uses, batches = Random(self._seed), [*custom, *asking], list[list[ToolUse]]()
        for use in dice.sample(uses, len(uses)):
            if not batches or dice.random() < 0.5:
                batches.append([])
            batches[-1].append(use)
        return batches

    def _custom_call(self, tool: Json) -> ToolUse:
        from emulator.scenario.improvising.samples import sample  # Slow to import.

        seed, doubts = self._seed and f"{self._seed}/{tool['name']}", list[str]()
        try:
            arguments = sample(tool["input_schema"], seed, doubts)
        except UnsatisfiableError as error:
            raise ScenarioError.at(
                self.where,
                f"cannot improvise an input for the tool {quoted(tool['name'])}: nothing was found "
                f"that satisfies {error}; give it in a script, or in the schema's `examples`",
            ) from None
        return ToolUse(tool["name"], self.where, arguments, doubts=tuple(doubts))

    def _asking(self, toolset: Json) -> list[ToolUse]:
        """Under the policy `auto`, any call may need approval."""
        calls = [call for call in toolset_calls(toolset) if call.policy != "always_allow"]
        return [ToolUse(c.name, self.where, dict(c.input), c.server, "ask") for c in calls[:1]]

    def _assignments(self, roles: list[str]) -> list[Assignment]:
        task = self._seen.message or "Do your part."
        return [Assignment(ImprovisedMember(role, self.where), task) for role in roles]
