"""When threads start, and how their model requests go."""

from collections.abc import Callable
from functools import partial

from emulator.engine import pauses
from emulator.engine.features.budgets import Budget, Overspend
from emulator.engine.features.patience import CatchesUp, Grace
from emulator.engine.pauses import Latency, Moment
from emulator.engine.players import Action
from emulator.engine.spans import ModelAnswers
from emulator.engine.state import Pause, Thread, ThreadKind
from emulator.engine.stopping import Fail, Refuse
from emulator.exploring.plans import MODEL_FAILURES
from emulator.exploring.policies.points import Points, nth
from emulator.exploring.policies.quiet import Quiet, Rank
from emulator.exploring.runs import FiredChoice

_MISHAPS: dict[str, tuple[Action, str]] = {
    "retried": (Fail("model_overloaded_error", "retrying"), "failed, and the service retried it"),
    "exhausted": (Fail("model_overloaded_error", "exhausted"), "failed until its retries ran out"),
    "terminal": (Fail("unknown_error", "terminal"), "failed, which terminated the thread"),
    "billing": (Fail("billing_error"), "failed with a billing error"),
    "refused": (Refuse(), "ended in a refusal"),
    "out_of_budget": (Overspend(), "used up the session's budget"),
}


class ThreadChoices:
    points = (Grace, CatchesUp, Latency, ModelAnswers)

    def __init__(self, points: Points, quiet: Quiet) -> None:
        self._points, self._quiet = points, quiet
        self._starts: dict[Thread, tuple[int, str | None]] = {}
        """What was chosen for a start, with when the thread's status last changed before it."""
        self._hasty: set[Thread] = set()
        self._slow: set[Thread] = set()
        self._retrying: set[Thread] = set()
        self._long_turns: dict[Thread, FiredChoice] = {}
        """The primaries that have been given a long turn. All their later requests are slow."""
        self._held: dict[Thread, None] = {}
        """The threads that are in a long turn now, as an ordered set."""

    @property
    def is_in_long_turn(self) -> bool:
        return bool(self._held)

    def end_long_turn(self, seconds: float) -> bool:
        """True if there was one. The client has had these seconds in which to give up."""
        for thread in (held := list(self._held)):
            self._long_turns[thread].story += f", {seconds:g} s"
            self._long_turns[thread].reaction = "waited"
            pauses.resume(thread)
        return bool(held)

    def answer(self, point: Grace | CatchesUp | Latency | ModelAnswers) -> object:
        thread = point.thread
        if isinstance(point, Grace):
            return 0.0 if self._start(thread, ("at_once", "slow")) else None
        if isinstance(point, CatchesUp):
            return False if thread in self._hasty else None
        if isinstance(point, ModelAnswers):
            return self._model_request(thread, point.after_report)
        if point.moment is Moment.MODEL_REQUEST and thread in self._held:
            waits_for = "the end of its long turn"
            return Pause("parked", waits_for, partial(self._held.pop, thread, None))
        is_slow: dict[Moment, Callable[[], bool]] = {
            Moment.START: lambda: self._start(thread, ("slow",)) == "slow",
            Moment.MODEL_REQUEST: lambda: thread in self._slow or thread in self._long_turns,
            Moment.AFTER_REQUEST: lambda: self._lingers(thread),
            Moment.RETRY: lambda: thread in self._retrying,
        }
        return self._park(thread) if is_slow.get(point.moment, bool)() else None

    def _start(self, thread: Thread, kinds: tuple[str, ...]) -> str | None:
        """One start is asked about twice: for its grace, if it has one, and for its latency."""
        rested_at = thread.lifecycle.updated_at
        if thread in self._starts and self._starts[thread][0] == rested_at:
            return self._starts[thread][1]
        points, kind = self._points, None
        met = points.meet(["start", points.label(thread)], kinds, thread, "start")
        if chosen := points.choose(met):
            kind, start = chosen.choice.kind, f"the {nth(chosen)}start of {points.title(thread)}"
            chosen.story = f"{start} was slow"
            if kind == "at_once":
                self._hasty.add(thread)
                chosen.story = f"{start} came at once, before the client was watching"
        self._starts[thread] = rested_at, kind
        return kind

    def _model_request(self, thread: Thread, after_report: bool) -> Action | None:
        self._slow.discard(thread)
        if thread in self._retrying:  # No new point, so later requests keep their names.
            self._retrying.remove(thread)
            return None
        points, phase = self._points, "after_report" if after_report else ""
        parts, mishaps = ["model", points.label(thread), phase], ["retried", *_failures(thread)]
        has_company = thread.is_primary and bool(thread.session.open_tasks)
        kinds = ["slow", *mishaps, *(["long_turn"] if thread.is_primary else [])]
        if not thread.is_primary and "refused" in kinds:
            kinds.remove("refused")  # What follows is assumed, so only a plan can name it.
        met = points.meet(parts, kinds, thread, phase or "work", is_critical=has_company)
        request = f"model request of {points.title(thread)}"
        request += " after its report" if after_report else ""
        may_be_long = thread.is_primary and thread not in self._long_turns
        if may_be_long and (long := points.choose(met, ["long_turn"])):
            long.story = f"the {nth(long)}{request} took long"
            self._long_turns[thread], self._held[thread] = long, None
        # A request may be slow, and then fail.
        if slow := points.choose(met, ["slow"]):
            slow.story = f"the {nth(slow)}{request} was slow"
            self._slow.add(thread)
        if not (chosen := points.choose(met, mishaps)):
            return None
        mishap, fate = _MISHAPS[chosen.choice.kind]
        chosen.story, chosen.subject = f"the {nth(chosen)}{request} {fate}", thread.kind.value
        if chosen.choice.kind == "retried":
            self._retrying.add(thread)
        return mishap

    def _lingers(self, thread: Thread) -> bool:
        points = self._points
        met = points.meet(["model", points.label(thread), "end"], ["slow"], thread, "end")
        if chosen := points.choose(met):
            chosen.story = f"the {nth(chosen)}idle of {points.title(thread)} was slow to come"
        return bool(chosen)

    def _park(self, thread: Thread) -> Pause:
        spot = self._quiet.park(Rank.SERVICE, partial(pauses.resume, thread))
        waits_for = "everything else to be quiet, since the plan makes it slow"
        return Pause("parked", waits_for, partial(self._quiet.leave, spot))


def _failures(thread: Thread) -> list[str]:
    """An advisor's failure is for the agent to deal with, not for the client."""
    if thread.kind is ThreadKind.WORKFLOW:
        return ["exhausted", "terminal"]
    if thread.kind not in (ThreadKind.PRIMARY, ThreadKind.SUBAGENT):
        return []
    session, kinds = thread.session, list(MODEL_FAILURES)
    if session.feature(Budget).limit is None:
        kinds.remove("out_of_budget")
    # A billing error idles the session, and no recording shows that while children run.
    if thread.is_primary and any(child.is_active or child.has_work for child in session.children):
        kinds.remove("billing")
    return kinds
