"""The names of agents and threads in the scenario, and the steps that use them."""

from collections.abc import Iterator
from itertools import count, groupby
from typing import Any

from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.histories.coordination import Await, Delegation, Task, WorkflowStep
from emulator.histories.threads import History
from emulator.histories.turns import Reply, Turn
from emulator.scenario.model import ANY_AGENT

MAX_ROSTER = 20


class Naming:
    def __init__(self, primary: History, children: list[History]) -> None:
        self._children = children
        names = dict.fromkeys(each.agent for each in [primary, *children])
        self._taken = {SELF, ANY_AGENT, *names}
        self._aliases: dict[History, str] = {}
        keys = {name: self._key(name) for name in names}
        self.primary = keys[primary.agent]
        self.keys = {c: SELF if c.agent == primary.agent else keys[c.agent] for c in children}
        # No roster could hold that many, so the coordinator has defined them on the spot.
        self._inline = len(set(self.keys.values())) >= MAX_ROSTER

    def is_inline(self, child: History) -> bool:
        return self._inline and self.keys[child] != SELF

    def has_own_config(self, child: History) -> bool:
        return not self._inline and self.keys[child] != SELF

    def entries(self, scripts: dict[History, list[Turn]], steps: list[Any]) -> dict[str, History]:
        """The thread that each entry is written from. It gives an alias to those that need one."""
        named = set(_addressed(steps))
        entries: dict[str, History] = {}
        for child in self._children:
            key = self.keys[child]
            differs = scripts[entries.setdefault(key, child)] != scripts[child]
            if differs or (child in named and list(self.keys.values()).count(key) > 1):
                self._aliases[child] = self._numbered(key)
            if differs:
                entries[self._aliases[child]] = child
        return entries

    def step(self, step: Any, *, is_last: bool) -> Any:
        """The step as data, in its shortest form."""
        match step:
            case Reply():
                steps = [self.step(each, is_last=is_last) for each in step.steps]
                return {"together": steps} if len(steps) > 1 else steps[0]
            case Delegation():
                return {step.key: self._tasks(step.tasks, step.key, always_wait=is_last)}
            case Await():
                return {"await": [self._name(each) for each in step.awaited]}
            case WorkflowStep():
                return {"workflow": self._run(step, wait=step.wait or is_last)}
            case {"tool": calls}:
                short = [call if len(call) > 1 else call["name"] for call in calls]
                return {"tool": short if len(short) > 1 else short[0]}
            case {"advise": advice} if len(advice) == 1:
                return {"advise": advice["text"]}
        return step

    def roster(self, steps: list[Any], advisor: str | None) -> Json | None:
        def members(in_run: bool) -> list[Any]:
            children = (c for c in self._children if c.in_run == in_run and not self.is_inline(c))
            return list(dict.fromkeys(self.keys[child] for child in children))

        if not self._inline and not any(isinstance(step, WorkflowStep) for step in steps):
            agents = members(False) + ([{"type": "advisor", "model": advisor}] if advisor else [])
            return {"type": "coordinator", "agents": agents} if agents else None
        roster: Json = {"type": "multiagent_20261001"}
        if advisor:
            roster["advisor"] = {"type": "enabled", "model": advisor}
        for use, agents in (("subagents", members(False)), ("workflows", members(True))):
            if agents:
                roster[use] = {"type": "enabled", "predefined_agents": agents}
        return roster

    def _run(self, run: WorkflowStep, *, wait: bool) -> Json:
        phases = []
        for phase in run.phases.values():
            tasks = {"delegate": self._tasks(phase.tasks, "delegate")} if phase.tasks else {}
            phases.append(phase.labels | tasks | ({"error": phase.error} if phase.error else {}))
        return run.labels | {"phases": phases} | ({} if wait else {"wait": False})

    def _tasks(self, tasks: list[Task], key: str, *, always_wait: bool = False) -> object:
        forms: list[Json] = []
        for form, same in groupby(self._task(task, key, always_wait) for task in tasks):
            copies = len(list(same))
            if key == "delegate" and copies > 1:
                forms.append(form | {"copies": copies})
            else:
                forms += [form] * copies
        short = {form["agent"]: form["task"] for form in forms if len(form) == 2}
        if len(short) == len(forms) and not {"agent", "task"} <= short.keys():
            return short
        return forms if len(forms) > 1 else forms[0]

    def _task(self, task: Task, key: str, always_wait: bool) -> Json:
        child, spawns = task.child, key == "delegate"
        form: Json = {"agent": self.keys[child] if spawns else self._name(child), "task": task.text}
        if spawns and child in self._aliases:
            form["as"] = self._aliases[child]
        if spawns and self.is_inline(child):
            form["inline"] = True
        return form if task.wait or always_wait else form | {"wait": False}

    def _name(self, source: History | WorkflowStep) -> str:
        if isinstance(source, WorkflowStep):
            return str(source.labels["name"])
        return self._aliases.get(source, self.keys[source])

    def _key(self, name: str) -> str:
        is_usable = name.strip() and name not in (SELF, ANY_AGENT) and "<<" not in name
        return name if is_usable else self._numbered("agent")

    def _numbered(self, stem: str) -> str:
        name = next(name for n in count(1) if (name := f"{stem}_{n}") not in self._taken)
        self._taken.add(name)
        return name


def _addressed(steps: list[Any]) -> Iterator[History | WorkflowStep]:
    for step in steps:
        if isinstance(step, Await):
            yield from step.awaited
        elif isinstance(step, Delegation) and step.key == "follow_up":
            yield from (task.child for task in step.tasks)
