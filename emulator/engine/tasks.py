"""The tasks that a coordinator has given out, and what became of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Ending(Enum):
    REPORTED = auto()
    SILENT = auto()
    """The child ended its turn with no text."""
    FAILED = auto()
    STOPPED = auto()
    """The child was interrupted or archived, it refused, or it never got a thread."""


@dataclass(frozen=True, slots=True)
class TaskResult:
    ending: Ending
    text: str = ""


STOPPED = TaskResult(Ending.STOPPED)


@dataclass(eq=False, slots=True)
class Task:
    """One message to a child, or one workflow run."""

    name: str
    role: str
    thread_id: str | None = None
    result: TaskResult | None = None
    """Set once the coordinator has read it, or can no longer get it."""
    awaited: bool = False

    def close(self, result: TaskResult) -> None:
        self.result = result

    def assign(self, thread_id: str) -> None:
        self.thread_id = thread_id

    def expect(self) -> None:
        """Somebody waits for it, so a later task of the same name takes its place."""
        self.awaited = True


class Delegations:
    """Tasks by name. A turn's own come before those of its thread, which is its `outer`."""

    def __init__(self, outer: "Delegations | None" = None) -> None:
        self._by_name: dict[str, list[Task]] = {}
        self._outer = outer

    def add(self, task: Task, replacing: str | None = None) -> None:
        """A name stands for its latest tasks, and for earlier ones that nobody has waited for.

        `replacing` is the thread that this task follows up with.
        """
        kept = [
            each
            for each in self._by_name.get(task.name, ())
            if not each.awaited and not (replacing and each.thread_id == replacing)
        ]
        self._by_name[task.name] = [*kept, task]
        if self._outer:
            self._outer.add(task, replacing)

    def restore(self, tasks: Iterable[Task]) -> None:
        """Take back what `own` gave."""
        for task in tasks:
            self._by_name.setdefault(task.name, []).append(task)

    @property
    def own(self) -> list[Task]:
        return [task for tasks in self._by_name.values() for task in tasks]

    def named(self, name: str) -> list[Task]:
        return self._by_name.get(name) or (self._outer.named(name) if self._outer else [])

    def by_name_or_role(self, name: str) -> list[Task]:
        tasks = [task for task in self.own if name in (task.name, task.role)]
        return tasks or (self._outer.by_name_or_role(name) if self._outer else [])
