"""The player that follows a scenario's script."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import nearest, quoted
from emulator.base.wire import Json, text_blocks
from emulator.engine import calls, delegation, speech
from emulator.engine.features.workflow_runs import StartWorkflow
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
from emulator.scenario.branching import Branching, branch_for
from emulator.scenario.improvising.improviser import Improviser
from emulator.scenario.model import Entry, Scenario, TurnRule
from emulator.scenario.nodes import Sequence
from emulator.scenario.steps import Hold, Improvise, Sleep, Step, Together, Tool, ToolCall, Workflow
from emulator.scenario.templates import Lookup, only_text, with_index
from emulator.scenario.values import lookup_in


class ScriptedCast:
    """The players of one session. `taken` collects the `id` of each turn, call and branch played.

    `fallback` is for the agents that have no entry.
    """

    def __init__(
        self,
        scenario: Scenario,
        primary_name: str,
        taken: set[int],
        seed: int | None,
        fallback: Entry,
    ) -> None:
        self._scenario, self._taken, self._seed, self._fallback = scenario, taken, seed, fallback
        entry = scenario.entry(primary_name) or fallback
        self.primary = ScriptedPlayer(entry, primary_name, taken, seed)

    def agent_name(self, role: str) -> str:
        return self._scenario.agent_name(role)

    def player(self, member: Member, agent_name: str, *, is_copy: bool) -> "ScriptedPlayer":
        own = self._scenario.document.agents.get(member.alias or "")
        entry = own or self._scenario.entry(SELF if is_copy else member.role) or self._fallback
        return ScriptedPlayer(
            entry, member.alias or agent_name, self._taken, self._seed, member.index
        )


class ScriptedPlayer(Player):
    def __init__(
        self, entry: Entry, name: str, taken: set[int], seed: int | None = None, index: int = 1
    ) -> None:
        self.name, self.seed, self.index = name, seed, index
        self.values: dict[str, str] = {}
        """What its turns have kept for templates."""
        self.entry, self.taken = entry, taken
        self._used_up: set[int] = set()
        self._played: list[str] = []
        """The digests of the turns that have been used up, also in the hands of a predecessor."""

    @cached_property
    def value_names(self) -> set[str]:
        return self.entry.value_names()

    def begin(self, seen: Seen) -> Moves:
        unused = (rule for rule in self.entry.rules if id(rule) not in self._used_up)
        try:
            match = _first_match(unused, seen.message)
            if not match and not seen.is_revision:  # A revision needs no turn of its own.
                raise self._no_turn(seen.message)
        except ScenarioError as error:
            return _Unplayable(self.entry.where, error)
        if match is None:
            return self.begin_empty(seen, self.entry.where)
        rule, groups = match
        if self.entry.turns:
            self.taken.add(id(rule))
        if not rule.repeat:
            self._used_up.add(id(rule))
            self._played.append(rule.digest)
        moves = ScriptedMoves(self, seen, rule.script, rule.where)
        moves.keep(groups)
        return moves

    def progress(self) -> Json:
        return {"index": self.index, "played": self._played, "values": self.values}

    def resume(self, progress: Json) -> None:
        self.index, self.values = progress["index"], progress["values"]
        self._played, left = progress["played"], Counter[str](progress["played"])
        for rule in self.entry.rules if left else ():
            if left[rule.digest]:
                left[rule.digest] -= 1
                self._used_up.add(id(rule))

    def begin_empty(self, seen: Seen, where: Where) -> "ScriptedMoves":
        """A turn whose steps are yet to come."""
        return ScriptedMoves(self, seen, [], where)

    def grade(self, iteration: int, entry: Entry | None = None) -> Grade:
        for each in (entry or self.entry).grades[iteration:]:
            grader, afterwards = (
                None if script is None else _OneScript(self, script, each.where)
                for script in (each.grader, each.script)
            )
            heartbeats = each.heartbeats or 0
            return Grade(each.result, each.explanation, each.hold, heartbeats, grader, afterwards)
        return Grade()

    def _no_turn(self, text: str) -> ScenarioError:
        problem, rules = f"no turn of {quoted(self.name)} matches {quoted(text)}", self.entry.rules
        if used := _first_match(rules, text):
            advice = 'this one would, but it is used up; add "repeat: true" or another turn'
            return ScenarioError.at(used[0].where, f"{problem}; {advice}")
        conditions = {rule.when.source: rule for rule in rules if rule.when}
        if closest := nearest(text, conditions, cutoff=0):
            message = f"{problem}; the nearest is when: {quoted(closest)}"
            return ScenarioError.at(conditions[closest].where, message)
        return ScenarioError.at(self.entry.where, problem)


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
        self._prompts: dict[Member, Iterator[str]] = {}
        """The tasks of each member's phase, which are filled in only as they are asked for."""
        self._branching = Branching(player.taken)
        self._improviser: Improviser | None = None

    def extend(self, steps: Iterable[Step]) -> None:
        """A turn that is played from outside gets its script piece by piece."""
        self._steps.extend(steps)
        self._branching = Branching(set())  # These steps are short-lived, so their ids recur.

    def next(self) -> Action:
        if self._improviser and not isinstance(action := self._improviser.next(), End):
            return action
        self._improviser = None
        self._branching.rearrange(self._steps)
        if not self._steps:
            return End()
        step = self._steps.popleft()
        self.where = step.where
        if isinstance(step, Improvise):
            seed, is_last = self._player.seed, not self._steps
            self._improviser = Improviser(self._seen, step.where, seed, ends_turn=is_last)
            return self.next()
        action = step.action(self._lookup())
        following = self._steps[0] if self._steps else None
        if isinstance(action, speech.Say) and isinstance(following, Hold | Sleep):
            return replace(action, before_pause=True)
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
            for written, phase in zip(step.workflow.phases, action.phases, strict=True):
                tasks = (
                    text for each in written.assignments for text in each.tasks(self._lookup())
                )
                self._prompts.update(dict.fromkeys(phase.members, tasks))

    def output(self, use: ToolUse) -> ToolResult | None:
        if self._improviser:
            return None
        call = self._calls[use]
        if call.result is None:
            return ToolResult(text_blocks("error"), is_error=True) if call.is_error else None
        if isinstance(call.result.node, Sequence):
            return ToolResult(call.result.data(only_text(self._lookup())), call.is_error)
        return ToolResult(text_blocks(call.result.text(self._lookup())), call.is_error)

    def see(self, use: ToolUse, result: ToolResult) -> None:
        if self._improviser:
            self._improviser.see(use, result)
            return
        call = self._calls.pop(use)
        if call.keep_as:
            self.keep({call.keep_as: result.text})
        self.keep(self._branching.see(call, result))

    def heeds(self, use: ToolUse, failure: ToolResult) -> bool:
        call = self._calls.get(use)
        return call is None or bool(call.until or branch_for(call, failure))

    def prompt(self, member: Member) -> str:
        return next(self._prompts.pop(member))

    def keep(self, values: dict[str, str]) -> None:
        """Later turns see the values too, but a waiting turn is not confused by theirs."""
        self._values.update(values)
        self._player.values.update(values)

    def _lookup(self) -> Lookup:
        lookup, index = lookup_in(self._texts_of, self._player.name), self._player.index
        return lookup if self._seen.is_primary else with_index(lookup, index)

    def _texts_of(self, name: str, where: Where) -> list[str] | None:
        for values in (self._values, self._player.values):
            if name in values:
                return [values[name]]
        child = name.removeprefix("reports.")
        if child == name or not (reports := self._seen.reports(child)):
            if name in self._player.value_names:  # So it is no field, nor a copy's number.
                problem = f"{quoted(self._player.name)} has no value <<{name}>> yet"
                raise ScenarioError.at(where, problem)
            return None
        if None in reports:
            raise ScenarioError.at(where, f'<<{name}>> has not come in yet; add an "await" step')
        return [report.text for report in reports if report]


def _first_match(rules: Iterable[TurnRule], text: str) -> tuple[TurnRule, dict[str, str]] | None:
    for rule in rules:
        if (groups := rule.match(text)) is not None:
            return rule, groups
    return None
