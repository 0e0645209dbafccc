"""The second seam: whatever the service is free to do is a choice at a named point.

A rule defines its `Point`, and asks the session's `Choices`. Seeds, timing, quirks and faults are
policies behind that object. Where none of them answers, the answer is the orderly one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, Protocol, TypeVar, cast

T = TypeVar("T")


class Point(ABC, Generic[T]):
    @property
    @abstractmethod
    def orderly(self) -> T:
        """What happens if no policy says otherwise."""


class Policy(Protocol):
    @property
    def points(self) -> tuple[type[Point[Any]], ...]:
        """The kinds of point that it may answer at present."""

    def answer(self, point: Any) -> object:
        """None leaves the point to the next policy."""


class Quirk(Enum):
    """A disorder that the real service has shown.

    Each has its key, the words in which a failed exploration tells of it, and its usual amount if
    it takes one.
    """

    IDLE_BEFORE_CALL = "idle_before_call", "a child's idle came before the call that it names"
    STALE_IDLE = "stale_idle", "an idle listed a call that had been answered"
    EARLY_END_TURN = "early_end_turn", "the session idled with end_turn while a child still ran"
    STATUS_LAG = "status_lag", "the first read after a change showed the old status", 1
    HISTORY_LAG = "history_lag", "lists lacked the newest events for a moment", 1
    PAGE_SIZE = "page_size", "pages were shorter than was asked for", 5
    EVENT_IDS_WINDOW = "event_ids_window", "an idle listed only the first open calls", 5
    DOUBLE_ECHO = "double_echo", "the client's events were streamed both queued and processed"
    SHED_DELTAS = "shed_deltas", "previews stopped halfway"
    UNKNOWN_EVENTS = "unknown_events", "there were events of a type that no SDK knows"
    QUIET_STREAM_ENDS = "quiet_stream_ends", "the service ended streams that were quiet", 300
    SLOW_INTERRUPT = "slow_interrupt", "the session ran on for a while after an interrupt", 1
    LATE_ADVICE = "late_advice", "advice came after its advisor's thread had terminated"
    PAUSED_RUNS = "paused_runs", "an interrupt paused the workflow runs"
    SILENTLY_PAUSED_RUNS = "silently_paused_runs", "an interrupt paused the runs, with no event"
    WORKFLOW_RUN_OPEN = "workflow_run_open", "an open workflow run barred an archive or a delete"
    UNARCHIVED_THREADS = "unarchived_threads", "a run's threads were archived only at its end"
    SKIPPED_PHASE = "skipped_phase", "a workflow run completed without starting its last phase"
    DOUBLE_WEBHOOK = "double_webhook", "webhooks came again after they had been acknowledged"
    SWAPPED_WEBHOOKS = "swapped_webhooks", "webhooks overtook earlier ones"
    OUTPUTS_LAG = "outputs_lag", "outputs were listed only some seconds after the idle", 2

    def __init__(self, key: str, story: str, usual_amount: int | None = None) -> None:
        self.key, self.story, self.usual_amount = key, story, usual_amount

    @property
    def is_assumed(self) -> bool:
        """No source shows the quirk, so it is on only where a scenario or a plan names it."""
        return self is Quirk.EARLY_END_TURN


@dataclass(frozen=True)
class QuirkShows(Point[int]):
    """How strongly a quirk shows, at a moment when it could. 0 is not at all."""

    quirk: Quirk
    orderly = 0


class Choices:
    def __init__(self, *policies: Policy) -> None:
        self._policies = policies

    def ask(self, point: Point[T]) -> T:
        for policy in self._policies:
            if type(point) in policy.points and (answer := policy.answer(point)) is not None:
                return cast(T, answer)
        return point.orderly

    def quirk(self, quirk: Quirk) -> int:
        return self.ask(QuirkShows(quirk))

    def has_policy_for(self, kind: type[Point[Any]]) -> bool:
        """Whether any policy answers such points. If none does, a rule can work in batches."""
        return any(kind in policy.points for policy in self._policies)
