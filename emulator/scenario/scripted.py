"""The player that follows a scenario's script."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from emulator.base import limits
from emulator.base.errors import ScenarioError, Where
from emulator.base.patterns import PatternError
from emulator.base.text import nearest, quoted
from emulator.base.wire import text_blocks
from emulator.engine import calls, delegation, speech
from emulator.engine.features.workflows import StartWorkflow
from emulator.engine.players import (
    Action,
    End,
    Grade,
    Member,
    Moves,
    Player,
    Seen,
    ToolResult,
    ToolUse,
)
from emulator.engine.roster import SELF
from emulator.scenario.model import Entry, Scenario
from emulator.scenario.nodes import Sequence
from emulator.scenario.steps import Branch, Hold, Sleep, Step, Together, Tool, ToolCall, Workflow
from emulator.scenario.templates import Lookup, Template

B = TypeVar("B", bound=Branch)


class ScriptedCast:
    """The players of one session. `taken` collects the `id` of each turn that a message takes."""

    def __init__(self, scenario: Scenario, primary_name: str, taken: set[int]) -> None:
        entry = scenario.entry(primary_name)
        assert entry is not None, "a session takes only a scenario that has its agent"
        self._scenario, self._taken, self._where = scenario, taken, entry.where
        self.primary = ScriptedPlayer(entry, primary_name, taken)

    def agent_name(self, role: str) -> str:
        return self._scenario.agent_name(role)

    def player(self, member: Member, agent_name: str, *, is_copy: bool) -> Player:
        own = self._scenario.document.agents.get(member.alias or "")
        if (entry := own or self._scenario.entry(SELF if is_copy else member.role)) is None:
            raise ScenarioError.at(self._where, f'copies of the coordinator need an entry "{SELF}"')
        return ScriptedPlayer(entry, member.alias or agent_name, self._taken)


class ScriptedPlayer(Player):
    def __init__(self, entry: Entry, name: str, taken: set[int]) -> None:
        self.name = name
        self.values: dict[str, str] = {}
        """What its turns have kept for templates."""
        self._entry, self._taken = entry, taken
        self._used_up: set[int] = set()

    def begin(self, seen: Seen) -> Moves:
        unused = (rule for rule in self._entry.rules if id(rule) not in self._used_up)
        try:
            match = _first_match(unused, seen.message)
            if not match and not seen.is_revision:  # A revision needs no turn of its own.
                raise self._no_turn(seen.message)
        except ScenarioError as error:
            return _Unplayable(self._entry.where, error)
        if match is None:
            return ScriptedMoves(self, seen, [], self._entry.where)
        rule, groups = match
        if self._entry.turns:
            self._taken.add(id(rule))
        if not rule.repeat:
            self._used_up.add(id(rule))
        moves = ScriptedMoves(self, seen, rule.script, rule.where)
        moves.keep(groups)
        return moves

    def grade(self, iteration: int) -> Grade:
        for each in self._entry.grades[iteration:]:
            grader, afterwards = (
                None if script is None else _OneScript(self, script, each.where)
                for script in (each.grader, each.script)
            )
            heartbeats = each.heartbeats or 0
            return Grade(each.result, each.explanation, each.hold, heartbeats, grader, afterwards)
        return Grade()

    def _no_turn(self, text: str) -> ScenarioError:
        problem, rules = f"no turn of {quoted(self.name)} matches {quoted(text)}", self._entry.rules
        if used := _first_match(rules, text):
            advice = 'this one would, but it is used up; add "repeat: true" or another turn'
            return ScenarioError.at(used[0].where, f"{problem}; {advice}")
        conditions = {rule.when.source: rule for rule in rules if rule.when}
        if closest := nearest(text, conditions, cutoff=0):
            message = f"{problem}; the nearest is when: {quoted(closest)}"
            return ScenarioError.at(conditions[closest].where, message)
        return ScenarioError.at(self._entry.where, problem)


class _OneScript(Player):
    """It shares its values with the agent's own player."""

    def __init__(self, owner: ScriptedPlayer, script: list[Step], where: Where) -> None:
        self._owner, self._script, self._where = owner, script, where

    def begin(self, seen: Seen) -> Moves:
        return ScriptedMoves(self._owner, seen, self._script, self._where)


class _Unplayable(Moves):
    def __init__(self, where: Where, error: ScenarioError) -> None:
        self.where, self._error = where, error

    def next(self) -> Action:
        raise self._error


class ScriptedMoves(Moves):
    def __init__(
        self, player: ScriptedPlayer, seen: Seen, script: Iterable[Step], where: Where
    ) -> None:
        self.where = where
        self._player, self._seen, self._steps = player, seen, deque(script)
        self._values = {"message": seen.message}
        self._calls: dict[ToolUse, ToolCall] = {}
        self._prompts: dict[Member, Template] = {}
        self._has_branched = False
        """Within one batch of calls, only the first branch that applies is taken."""

    def next(self) -> Action:
        if not self._steps:
            return End()
        step = self._steps.popleft()
        self.where, self._has_branched = step.where, False
        action = step.action(self._lookup())
        if isinstance(action, speech.Say) and self._steps:
            return replace(action, before_pause=isinstance(self._steps[0], Hold | Sleep))
        if isinstance(step, Together) and isinstance(action, delegation.Together):
            for part, resolved in zip(step.together, action.actions, strict=True):
                self._remember(part, resolved)
        self._remember(step, action)
        return action

    def _remember(self, step: Step, action: Action) -> None:
        """The engine will ask about the action's calls and members."""
        if isinstance(step, Tool) and isinstance(action, calls.CallTools):
            self._calls.update(zip(action.uses, step.calls, strict=True))
        if isinstance(step, Workflow) and isinstance(action, StartWorkflow):
            members = (member for phase in action.phases for member in phase.members)
            self._prompts.update(zip(members, (a.task for a in step.assignments), strict=True))

    def output(self, use: ToolUse) -> ToolResult | None:
        call = self._calls[use]
        if call.result is None:
            return ToolResult(text_blocks("error"), is_error=True) if call.is_error else None
        if isinstance(call.result.node, Sequence):
            return ToolResult(call.result.data(self._lookup()), call.is_error)
        return ToolResult(text_blocks(call.result.text(self._lookup())), call.is_error)

    def see(self, use: ToolUse, result: ToolResult) -> None:
        call = self._calls.pop(use)
        if call.keep_as:
            self.keep({call.keep_as: result.text})
        if not self._has_branched and (branch := self._branch(call, result)) is not None:
            self._steps, self._has_branched = deque(branch), True

    def prompt(self, member: Member) -> str:
        return self._prompts[member].text(self._lookup())

    def keep(self, values: dict[str, str]) -> None:
        """Later turns see the values too, but a waiting turn is not confused by theirs."""
        self._values.update(values)
        self._player.values.update(values)

    def _branch(self, call: ToolCall, result: ToolResult) -> list[Step] | None:
        if result.denied and call.if_denied is not None:
            return call.if_denied
        if result.is_error and call.if_error is not None:
            return call.if_error
        if match := _first_match(call.if_result, result.text):
            self.keep(match[1])
            return match[0].script
        return None

    def _lookup(self) -> Lookup:
        """For the templates of one step, which share a limit."""
        expanded = 0

        def counted(name: str, where: Where) -> str:
            nonlocal expanded
            expanded += len(text := self._value(name, where))
            if expanded > limits.STEP_CHARACTERS:
                problem = f"templates expand to more than {limits.STEP_CHARACTERS} characters"
                raise ScenarioError.at(where, f"limit reached: {problem}")
            return text

        return counted

    def _value(self, name: str, where: Where) -> str:
        for values in (self._values, self._player.values):
            if name in values:
                return values[name]
        child = name.removeprefix("reports.")
        if child == name or not (reports := self._seen.reports(child)):
            problem = f"{quoted(self._player.name)} has no value <<{name}>> yet"
            raise ScenarioError.at(where, problem)
        if None in reports:
            raise ScenarioError.at(where, f'<<{name}>> has not come in yet; add an "await" step')
        return "\n".join(report.text for report in reports if report and report.text)


def _first_match(branches: Iterable[B], text: str) -> tuple[B, dict[str, str]] | None:
    for branch in branches:
        try:
            groups = branch.match(text)
        except PatternError as error:
            raise ScenarioError.at(branch.where, str(error)) from None
        if groups is not None:
            return branch, groups
    return None
