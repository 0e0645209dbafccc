"""One run of a test: what the search asks for, and the choices that the run then meets."""

from dataclasses import dataclass, field
from typing import Literal

from emulator.exploring.plans import FATAL, Choice, Plan


@dataclass(frozen=True)
class Run:
    plan: Plan
    is_careful: bool = True
    """Whether to wait longer for quiet, which is slower and repeats better."""
    left_out: frozenset[Choice] = frozenset()
    """What the user has skipped, and what would only bring a bug again that has been found."""
    endless_waits: frozenset[str] = frozenset()
    """The ways of waiting in which the client has once sat out the whole `stuck_after`."""
    short_wait: float = 0
    """The seconds that are enough for such a wait from then on."""
    is_audit: bool = False
    survives_resets: bool = False
    """Whether the client has got over a reset in some run, so that one does it no harm."""
    most_events: int | None = None
    """Beyond these, the client is taken to go round in circles."""


@dataclass(frozen=True)
class PointMet:
    """A point that a run has met, and what could have happened there."""

    name: str
    kinds: tuple[str, ...]
    thread: str = ""
    topic: str = ""
    """The route, the event's type, or the part of a thread's turn."""
    is_critical: bool = False
    """True for a tool call, its answer, and the coordinator's request while children work."""

    @property
    def area(self) -> str:
        return self.name.partition("/")[0]


@dataclass
class FiredChoice:
    choice: Choice
    """At the one point where the choice fired."""
    cause: Choice
    """As the plan has it."""
    story: str = ""
    reaction: Literal["none", "repeated", "waited"] = "none"
    """Whether the client made the request again or reopened the stream, or sat out a silence."""
    subject: str = ""
    """For a write, its route or the type of its event. For a model request, the thread's kind."""
    comes_after_send: bool = False
    """The choice has held up the first stream of a client that had already sent its message."""
    position: int = 0
    """The choice came after the events up to this position."""
    session_id: str | None = None


@dataclass
class Trace:
    points: dict[str, PointMet] = field(default_factory=dict)
    fired: list[FiredChoice] = field(default_factory=list)
    held_back: set[Choice] = field(default_factory=set)
    """The plan's choices that met their point, but were left out."""
    asides: list[str] = field(default_factory=list)
    """What else the emulator did that the story should tell."""
    longest_silence: float = 0
    """Of those that the client ended by itself."""
    endless_waits: set[str] = field(default_factory=set)
    was_hasty: bool = False
    """Whether a wait was taken for endless after the short wait."""
    has_patient_stream: bool = False
    """Whether a stall would cost a wait, since some stream has no read timeout of seconds."""
    slow_timeout: str | None = None
    """In words, a timeout of minutes that was all that ended a stall."""
    hung: bool = False
    events: int = 0

    @property
    def was_fatal(self) -> bool:
        return any(each.choice.kind in FATAL for each in self.fired)

    def merge(self, other: "Trace") -> None:
        """Add the trace of another world in the same run."""
        told = {each.choice for each in self.fired}
        self.points |= other.points
        self.fired += [each for each in other.fired if each.choice not in told]
        self.held_back |= other.held_back
        self.asides += [each for each in other.asides if each not in self.asides]
        self.longest_silence = max(self.longest_silence, other.longest_silence)
        self.endless_waits |= other.endless_waits
        self.has_patient_stream |= other.has_patient_stream
        self.was_hasty |= other.was_hasty
        self.slow_timeout = self.slow_timeout or other.slow_timeout
        self.hung |= other.hung
        self.events += other.events
