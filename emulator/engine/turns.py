"""From a thread's inbox to its turns, and the values that their templates read."""

from collections import deque
from collections.abc import Iterable
from typing import TypeVar

from emulator.base import limits
from emulator.base.errors import ScenarioError, Where
from emulator.base.patterns import PatternError
from emulator.base.text import nearest, quoted
from emulator.engine import routing
from emulator.engine.state import Message, Notice, Task, Thread, ThreadMessage, Turn, UserInput
from emulator.scenario.steps import Branch, Step
from emulator.scenario.templates import Lookup

B = TypeVar("B", bound=Branch)


class NoTurn(Step):
    """Stands in for a script, so that the error comes when this message's time has come."""

    problem: str


def read_inbox(thread: Thread) -> None:
    """Log what has arrived, then line up the turns that can now run: resumed ones first."""
    new_turns = [_turn_for(thread, message) for message in drain_inbox(thread)]
    for turn in list(thread.waiting):
        if not turn.calls and all(task.report is not None for task in turn.awaiting):
            thread.waiting.remove(turn)
            thread.turns.append(turn)
    thread.turns.extend(new_turns)


def drain_inbox(thread: Thread, *, user_input: bool = True) -> list[Message]:
    """Log the messages in the inbox, and return those that call for a turn."""
    messages, thread.inbox, prompts = thread.inbox, [], list[Message]()
    for message in messages:
        if isinstance(message, ThreadMessage):
            routing.receive_message(thread, message)
        elif isinstance(message, UserInput) and user_input:
            routing.process(thread, message.event)
        elif isinstance(message, UserInput):
            thread.inbox.append(message)
            continue
        thread.context.add(message.text)
        if isinstance(message, UserInput):
            prompts += [] if message.event.type == "system.message" else [message]
        elif message.task and thread.is_primary:
            close_task(thread, message.task, message.text)
        else:
            prompts.append(message)
    return prompts


def has_prompt(thread: Thread) -> bool:
    """A system message is read with the next request, but is no reason for one."""
    return not all(
        isinstance(message, UserInput) and message.event.type == "system.message"
        for message in thread.inbox
    )


def close_task(thread: Thread, task: Task, report: str) -> None:
    task.report = report
    if task in thread.session.open_tasks:  # The coordinator's own are; a run's are not.
        thread.session.open_tasks.remove(task)


def set_aside(thread: Thread) -> None:
    thread.waiting.append(thread.turns.popleft())


def first_match(branches: Iterable[B], text: str) -> tuple[B, dict[str, str]] | None:
    for branch in branches:
        try:
            groups = branch.match(text)
        except PatternError as error:
            raise ScenarioError.at(branch.where, str(error)) from None
        if groups is not None:
            return branch, groups
    return None


def keep(thread: Thread, turn: Turn, values: dict[str, str]) -> None:
    """Later turns see the values too, but a waiting turn is not confused by theirs."""
    turn.values.update(values)
    thread.values.update(values)


def lookup(thread: Thread, turn: Turn) -> Lookup:
    expanded = 0

    def counted(name: str, where: Where) -> str:
        nonlocal expanded
        expanded += len(text := value(name, where))
        if expanded > limits.STEP_CHARACTERS:
            problem = (
                f"limit reached: templates expand to more than {limits.STEP_CHARACTERS} characters"
            )
            raise ScenarioError.at(where, problem)
        return text

    def value(name: str, where: Where) -> str:
        for values in (turn.values, thread.values):
            if name in values:
                return values[name]
        child = name.removeprefix("reports.")
        tasks = (
            (turn.delegated.get(child) or thread.delegated.get(child)) if child != name else None
        )
        if not tasks:
            raise ScenarioError.at(where, f"{quoted(thread.name)} has no value <<{name}>> yet")
        if any(task.report is None for task in tasks):
            raise ScenarioError.at(where, f'<<{name}>> has not come in yet; add an "await" step')
        return "\n".join(task.report for task in tasks if task.report)

    return counted


def _turn_for(thread: Thread, message: Message) -> Turn:
    task = message.task if isinstance(message, ThreadMessage) else None
    turn = Turn(deque(), thread.entry.where, {"message": message.text}, task)
    try:
        unused = (rule for rule in thread.entry.rules if id(rule) not in thread.used_rules)
        if not (match := first_match(unused, message.text)):
            if isinstance(message, Notice):  # A revision needs no turn of its own.
                return turn
            raise _no_turn(thread, message.text)
    except ScenarioError as error:
        problem = error.problems[0]
        turn.steps.append(NoTurn.model_construct(where=problem.where, problem=problem.message))
        return turn
    rule, groups = match
    thread.session.runtime.used_rules.add(id(rule))
    if not rule.repeat:
        thread.used_rules.add(id(rule))
    turn.steps.extend(rule.script)
    turn.where = rule.where
    keep(thread, turn, groups)
    return turn


def _no_turn(thread: Thread, text: str) -> ScenarioError:
    problem = f"no turn of {quoted(thread.name)} matches {quoted(text)}"
    if used := first_match(thread.entry.rules, text):
        advice = 'this one would, but it is used up; add "repeat: true" or another turn'
        return ScenarioError.at(used[0].where, f"{problem}; {advice}")
    conditions = {rule.when.source: rule for rule in thread.entry.rules if rule.when}
    if closest := nearest(text, conditions, cutoff=0):
        message = f"{problem}; the nearest is when: {quoted(closest)}"
        return ScenarioError.at(conditions[closest].where, message)
    return ScenarioError.at(thread.entry.where, problem)
