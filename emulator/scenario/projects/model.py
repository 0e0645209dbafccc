"""A project: the resources that a lock lists, and whatever their definitions name."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from emulator.base.errors import Problem, Where
from emulator.base.text import canonical, counted, printable
from emulator.scenario.nodes import Mapping, Scalar
from emulator.scenario.snapshots import Snapshot

Kind = Literal["agent", "environment", "skill", "vault", "memory_store", "deployment", "file"]

ID_PREFIXES: dict[Kind, str] = {
    "agent": "agent",
    "environment": "env",
    "skill": "skill",
    "vault": "vlt",
    "memory_store": "memstore",
    "deployment": "depl",
}
"""The kinds that a lock can hold. A definition can only name a file by its id."""


def noun_of(kind: Kind) -> str:
    return kind.replace("_", " ")


@dataclass(eq=False)
class Definition:
    """One resource of a project."""

    kind: Kind
    id: str
    body: Mapping
    """The request that would create the resource, with ids in place of paths."""
    version: str | None = None
    """From the lock: an agent's number, or the id of a skill's version."""
    is_locked: bool = False
    is_stand_in: bool = False
    """No file describes the resource, so its body is made up."""
    skill_files: dict[str, bytes] = field(default_factory=dict)
    needs: list["Definition"] = field(default_factory=list, repr=False)
    """The resources that the body names."""
    errors: list[Problem] = field(default_factory=list)

    @property
    def where(self) -> Where:
        return self.body.where

    @property
    def name(self) -> str:
        name = self.body.get("name")
        return canonical(str(name)) if isinstance(name, Scalar) else self.id


@dataclass(frozen=True)
class Project:
    """Two readings of a lock are equal if they saw the same files, so worlds share the work."""

    file: str
    snapshot: Snapshot
    definitions: tuple[Definition, ...] = field(compare=False)
    warnings: list[Problem] = field(compare=False)
    notes: list[Problem] = field(compare=False)
    """What differs from the account that the lock describes, such as each stand-in."""
    left_out: frozenset[Definition] = frozenset()
    """The broken definitions that `serve --watch` starts without."""

    @property
    def served(self) -> list[Definition]:
        return [each for each in self.definitions if each not in self.left_out]

    @property
    def agents(self) -> list[Definition]:
        return [each for each in self.served if each.kind == "agent"]

    @property
    def report(self) -> list[str]:
        """Lines that say what the lock has given, and then the notes."""
        counts = Counter(each.kind for each in self.served if each.is_locked)
        parts = [counted(counts[kind], noun_of(kind)) for kind in ID_PREFIXES if counts[kind]]
        summary = printable(f"{self.file}: {', '.join(parts) or 'no resources'}")
        notes = (Problem(note.where, f"note: {note.message}") for note in self.notes)
        return [summary, *map(str, notes)]
