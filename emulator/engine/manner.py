"""How an agent without a script goes about a turn. A model is free to, so these are choices."""

from dataclasses import dataclass

from emulator.engine.choices import Point
from emulator.engine.players import Shape
from emulator.engine.state import Thread


@dataclass(frozen=True)
class TurnShapes(Point[frozenset[Shape]]):
    """The shapes that an improvised turn takes. None of them changes what the agent says."""

    thread: Thread
    applicable: tuple[Shape, ...]
    usual: frozenset[Shape]
    """The applicable shapes that the turn takes by itself."""

    @property
    def orderly(self) -> frozenset[Shape]:
        return self.usual


@dataclass(frozen=True)
class AnswersAtLength(Point[bool]):
    """Whether an improvised answer goes on for paragraphs, as a model's does."""

    orderly = False


@dataclass(frozen=True)
class ThreadManner:
    """A `players.Manner` that asks the session's choices."""

    thread: Thread

    def shapes(self, applicable: tuple[Shape, ...], usual: frozenset[Shape]) -> frozenset[Shape]:
        chosen = self.thread.session.choices.ask(TurnShapes(self.thread, applicable, usual))
        return frozenset(applicable).intersection(chosen)

    def answers_at_length(self) -> bool:
        return self.thread.session.choices.ask(AnswersAtLength())
