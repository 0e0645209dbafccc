"""Gives each point a name that is the same in every run, and looks it up in the plan."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from emulator.base.clock import Clock
from emulator.base.errors import Where
from emulator.base.text import printable, quoted
from emulator.engine.state import Thread
from emulator.exploring.plans import Choice
from emulator.exploring.runs import FiredChoice, PointMet, Run, Trace

# More of the same teach nothing, and a plan that covers them all must still come to an end.
_POINTS_OF_A_NAME = 50
# A client that starts over in a new session after a mishap must get through in the end.
_SESSIONS_WITH_POINTS = 12


class Points:
    """A name is an area, what tells the point from its neighbours, and a count for all of that."""

    def __init__(self, run: Run, clock: Clock) -> None:
        self._plan, self._left_out, self._clock = run.plan, run.left_out, clock
        self._session_ids: dict[str, str] = {}
        """By the name of a point."""
        self.trace = Trace()
        self._sessions: dict[str, int] = {}
        """For each session's id, how many came before it."""
        self._counts = Counter[str]()
        self._labels: dict[Thread, str] = {}
        self._namesakes = Counter[str]()

    def label(self, thread: Thread) -> str:
        """The second thread of a name, in any session, is `name+2`."""
        if thread not in self._labels:
            name = "primary" if thread.is_primary else word(thread.name)
            self._namesakes[name] += 1
            count = self._namesakes[name]
            self._labels[thread] = name if count == 1 else f"{name}+{count}"
        return self._labels[thread]

    def title(self, thread: Thread) -> str:
        """What a story calls the thread."""
        _, _, count = self.label(thread).partition("+")
        return printable(quoted(thread.name)) + (f" (number {count})" if count else "")

    def meet(
        self,
        parts: Sequence[str],
        kinds: Sequence[str],
        thread: Thread | None,
        topic: str,
        *,
        is_critical: bool = False,
    ) -> PointMet | None:
        """Count this point. None if nothing is to happen here, under any plan."""
        stem = "/".join(filter(None, parts))
        self._counts[stem] += 1
        name, label = f"{stem}/{self._counts[stem]}", self.label(thread) if thread else ""
        if thread:
            self._sessions.setdefault(thread.session.id, len(self._sessions))
        is_beyond = thread and self._sessions[thread.session.id] >= _SESSIONS_WITH_POINTS
        if not kinds or is_beyond or self._counts[stem] > _POINTS_OF_A_NAME:
            return None
        met = PointMet(name, tuple(kinds), label, topic, is_critical)
        if not Choice("", name).is_among(self._left_out):
            self.trace.points[name] = met
        if thread:
            self._session_ids[name] = thread.session.id
        return met

    def choose(self, met: PointMet | None, among: Sequence[str] = ()) -> FiredChoice | None:
        """The plan's choice for the point, of its kinds or these. The caller writes the story."""
        if met is None:
            return None
        for cause in self._plan.choices:
            is_meant = cause.kind in (among or met.kinds) and cause.covers(met.name)
            if is_meant and (fired := self._fire(Choice(cause.kind, met.name), cause)):
                return fired
        return None

    def for_whole_run(self, kind: str, story: str) -> Choice | None:
        """The plan's choice of this kind, which is told the first time that it matters."""
        choice = next((each for each in self._plan.choices if each.kind == kind), None)
        if choice and all(each.cause != choice for each in self.trace.fired):
            if not (fired := self._fire(choice, choice)):
                return None
            fired.story = story
        return choice

    def _fire(self, choice: Choice, cause: Choice) -> FiredChoice | None:
        if choice.is_among(self._left_out):
            self.trace.held_back.add(cause)
            return None
        position, session_id = self._clock.last_stamp, self._session_ids.get(choice.place)
        self.trace.fired.append(
            FiredChoice(choice, cause, position=position, session_id=session_id)
        )
        return self.trace.fired[-1]


def cause_of(fired: FiredChoice) -> Where:
    """The journal names a choice where it would name a fault's file and line."""
    return Where(str(fired.choice), 0)


def word(text: str) -> str:
    """A part of a name, with nothing that a shell or a plan would take for syntax."""
    return quote(text[:80], safe="", errors="replace")


def nth(fired: FiredChoice) -> str:
    """The point's count as a word that goes before a noun, and nothing for the first."""
    count = int(fired.choice.place.rpartition("/")[2])
    ending = "th" if count in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(count % 10, "th")
    return "" if count == 1 else f"{count}{ending} "
