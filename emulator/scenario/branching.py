"""What the results of a turn's calls do to the rest of its steps."""

from collections import Counter, deque

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.engine.players import ToolResult
from emulator.scenario.json_values import excerpt
from emulator.scenario.steps import CallBranch, Step, Tool, ToolCall


class Branching:
    def __init__(self, taken: set[int]) -> None:
        """`taken` collects the `id` of each branch taken, and of each call that had the chance."""
        self._taken = taken
        self._results = Counter[int]()
        """How many each call has had, by its `id`."""
        self._branches: list[CallBranch] = []
        self._to_repeat: list[tuple[ToolCall, ToolResult]] = []

    @property
    def _leaves_turn(self) -> bool:
        return not all(branch.rejoin for branch in self._branches)

    def see(self, call: ToolCall, result: ToolResult) -> dict[str, str]:
        """Returns the values that the branch's condition gives."""
        if call.branches:
            self._taken.add(id(call))
        self._results[id(call)] += 1
        if call.until and call.until.match(result.text) is None:
            self._to_repeat.append((call, result))
        if self._leaves_turn or (match := branch_for(call, result)) is None:
            return {}
        branch, groups = match
        self._taken.add(id(branch))
        self._branches.append(branch)
        return groups

    def rearrange(self, steps: deque[Step]) -> None:
        """Once a batch's results are all in."""
        if self._leaves_turn:
            steps.clear()
        elif self._to_repeat:
            calls = [self._within_bound(*each) for each in self._to_repeat]
            steps.appendleft(Tool.model_construct(where=calls[0].where, calls=calls))
        steps.extendleft(reversed([step for branch in self._branches for step in branch.script]))
        self._branches, self._to_repeat = [], []

    def _within_bound(self, call: ToolCall, last: ToolResult) -> ToolCall:
        if self._results[id(call)] < call.max_calls:
            return call
        raise ScenarioError.at(
            call.where,
            f'{quoted(call.name)} was called {call.max_calls} times, and no result matched "until" '
            f'("max_calls" sets that bound); the last was: {excerpt(last.text)}',
        )


def branch_for(call: ToolCall, result: ToolResult) -> tuple[CallBranch, dict[str, str]] | None:
    if result.denied and call.if_denied:
        return call.if_denied, {}
    if result.is_error and call.if_error:
        return call.if_error, {}
    for branch in call.if_result:
        if (groups := branch.match(result.text)) is not None:
            return branch, groups
    return None
