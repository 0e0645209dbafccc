"""One run of a test: what the search asks for, and what it learns."""

from dataclasses import dataclass, field

from emulator.exploring.plans import FATAL, Choice, Plan


@dataclass(frozen=True)
class Run:
    plan: Plan
    is_careful: bool = True
    """Whether to wait longer for quiet, which is slower and repeats better."""
    short_wait: float | None = None
    """The seconds of silence that suggest a hang. Without it, `stuck_after` proves one."""
    skipped: tuple[str, ...] = ()
    """The kinds that the test has left out, and the places at which nothing is to happen."""


@dataclass(frozen=True)
class PointMet:
    """A point that a run has met, and what could have happened there."""

    name: str
    kinds: tuple[str, ...]
    thread: str = ""
    topic: str = ""
    """The route, the event's type, or the part of a thread's turn."""
    is_critical: bool = False
    """It is a tool call, the answer to one, or the coordinator's request while children work."""

    @property
    def area(self) -> str:
        return self.name.partition("/")[0]


@dataclass
class FiredChoice:
    """A choice that fired."""

    choice: Choice
    """At the one point where it did."""
    cause: Choice
    """As the plan has it."""
    story: str


@dataclass
class Trace:
    points: dict[str, PointMet] = field(default_factory=dict)
    fired: list[FiredChoice] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    """What else the emulator did that the story should tell."""
    longest_silence: float = 0
    hung: bool = False

    @property
    def was_fatal(self) -> bool:
        return any(each.choice.kind in FATAL for each in self.fired)

    def merge(self, other: "Trace") -> None:
        """Add that of another world in the same run."""
        told = {each.choice for each in self.fired}
        self.points |= other.points
        self.fired += [each for each in other.fired if each.choice not in told]
        self.asides += [each for each in other.asides if each not in self.asides]
        self.longest_silence = max(self.longest_silence, other.longest_silence)
        self.hung |= other.hung


@dataclass(frozen=True)
class Outcome:
    trace: Trace
    failure: str | None
    warnings: frozenset[str] = frozenset()
    """The codes of those that did not fail it."""


@dataclass(frozen=True)
class Attempt:
    number: int
    run: Run
    outcome: Outcome

    @property
    def failed(self) -> bool:
        return self.outcome.failure is not None

    @property
    def trace(self) -> Trace:
        return self.outcome.trace

    @property
    def is_only_suspect(self) -> bool:
        """A client with a timeout of its own might still have recovered."""
        return self.trace.hung and self.run.short_wait is not None

    @property
    def unmet(self) -> list[Choice]:
        met = {each.cause for each in self.trace.fired}
        return [choice for choice in self.run.plan.choices if choice not in met]
