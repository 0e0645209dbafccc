"""Which requests fail, lose their reply or are served late.

A client must be able to survive each of these with the SDKs' two retries, or with a loop of its
own around several requests. So a retry is never a point, and nor is a request that has been one
since the world last changed. A poll's name then does not depend on how often the client polls.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakSet

from pydantic_core import from_json

from emulator.engine.state import Call, Thread, ThreadKind
from emulator.exploring.plans import LOSSES, REFUSALS, SERIAL
from emulator.exploring.policies.points import Points, cause_of, nth, word
from emulator.exploring.policies.quiet import Quiet, Rank, Spot
from emulator.exploring.runs import FiredChoice
from emulator.scenario.faults import ANY
from emulator.world.faults import ChildEnds, Envelope, Mishap, Parked, RequestArrives
from emulator.world.world import World

# A write that its client has given up on must not be applied behind its back.
_TIMEOUT_FOR_LATE_WRITES = 3.0
_ONE_AT_A_TIME = "requests were served one at a time, in the order of their names"


class _Subject(NamedTuple):
    """What a request is about."""

    thread: Thread | None
    event_type: str = ""
    call: Call | None = None


class RequestChoices:
    points = (RequestArrives,)

    def __init__(self, points: Points, quiet: Quiet, world: World) -> None:
        self._points, self._quiet, self._world = points, quiet, world
        self._admitted, self._decided = WeakSet[Envelope](), WeakSet[Envelope]()
        self._last_point: dict[Hashable, int] = {}
        """For each request, how many changes there had been when it was last a point."""
        self._owed: set[Hashable] = set()
        """The requests that were made to fail, until they come again."""
        self._failed: dict[tuple[str, ...], FiredChoice] = {}
        """Their choices by the point's name, since a client may repeat one with another body."""

    def answer(self, point: RequestArrives) -> Mishap | ChildEnds | Parked | None:
        """The point is asked again after each wait."""
        envelope = point.envelope
        if envelope in self._decided:
            return None
        subject = _subject(point, envelope)
        likeness = (point.route, envelope.path, frozenset(envelope.query), envelope.body)
        identity = (likeness, envelope.query.get("page"))
        if envelope not in self._admitted and self._points.for_whole_run(SERIAL, _ONE_AT_A_TIME):
            self._admitted.add(envelope)
            order = (self._quiet.times_asked(identity), "/".join(self._parts(point, subject)))
            return self._waiting_at(self._quiet.park(Rank.ADMISSION, order=order))
        self._decided.add(envelope)

        parts = self._parts(point, subject)
        if failed := self._failed.pop(tuple(parts), None):
            failed.reaction = "repeated"
            if failed.choice.kind in LOSSES and envelope.is_write:
                failed.story += ", and the client sent it again"
        if failed or identity in self._owed or envelope.is_retry:
            self._owed.discard(identity)
            self._quiet.stir()
            return None
        self._quiet.note_request(identity)
        if self._last_point.get(likeness) == self._quiet.changes:
            return None
        self._last_point[likeness] = self._quiet.changes
        kinds, is_call = self._kinds(point.route, envelope, subject), subject.call is not None
        met = self._points.meet(parts, kinds, subject.thread, point.route, is_critical=is_call)
        chosen = self._points.choose(met)
        if chosen and point.route.endswith(".stream") and self._is_first_look(subject.thread):
            chosen.comes_after_send = True
        if chosen and chosen.choice.kind in (*REFUSALS, *LOSSES):
            self._owed.add(identity)
            self._failed[tuple(parts)] = chosen
            chosen.subject = (word(subject.event_type) or point.route) if envelope.is_write else ""
        return self._carry_out(chosen, point.route, subject) if chosen else None

    def _is_first_look(self, thread: Thread | None) -> bool:
        """Whether the client has set the primary going, and only now asks for its first stream."""
        if thread is None or not thread.is_primary or not thread.is_active:
            return False
        entries = (e for e in self._world.journal.entries if e.session_id == thread.session.id)
        return not any(each.applied and each.name.endswith(".stream") for each in entries)

    def _parts(self, point: RequestArrives, subject: _Subject) -> list[str]:
        label = self._points.label(subject.thread) if subject.thread else ""
        tool = subject.call.use.name if subject.call else ""
        return ["request", point.route, label, word(subject.event_type), word(tool)]

    def _kinds(self, route: str, envelope: Envelope, subject: _Subject) -> list[str]:
        if self._world.faults.are_due(lambda fault: fault.request in (route, ANY)):
            return []  # With the test's own faults, it could fail once too often.
        kinds = list(REFUSALS)
        if not _sets_a_session_going(route, envelope.body):
            kinds += ["dropped", "lost_reply"] if envelope.is_write else ["dropped"]
        timeout = envelope.timeout
        if not envelope.is_write or timeout is None or timeout >= _TIMEOUT_FOR_LATE_WRITES:
            kinds.append("late")
        if subject.thread and _may_fail_now(subject.thread):
            kinds.append("child_ends")
        return kinds

    def _carry_out(
        self, chosen: FiredChoice, route: str, subject: _Subject
    ) -> Mishap | ChildEnds | Parked:
        kind, request = chosen.choice.kind, self._describe(chosen, route, subject)
        if kind == "late":
            chosen.story = f"{request} was served late"
            return self._waiting_at(self._quiet.park(Rank.LATE_REQUEST))
        if kind == "child_ends" and (child := subject.thread):
            chosen.story = (
                f"{self._points.title(child)} failed and terminated just before {request}"
            )
            chosen.subject = child.kind.value
            return ChildEnds(child)
        if kind in REFUSALS:
            chosen.story = f"{request} got a {kind}"
            return Mishap(cause_of(chosen), int(kind), retry_after=0)
        lost = Mishap(cause_of(chosen), applied=True, leaves_orphan=route == "sessions.create")
        if kind == "dropped":
            chosen.story = f"the connection dropped before the reply to {request}"
            return replace(lost, drop=True)
        chosen.story = f"{request} took effect, but its reply was lost to a 500"
        return replace(lost, status=500, retry_after=0)

    def _describe(self, chosen: FiredChoice, route: str, subject: _Subject) -> str:
        words = f"the {nth(chosen)}{word(subject.event_type) or route}"
        if subject.call:
            title = self._points.title(subject.call.thread)
            return f'{words} for the call of {title} to "{word(subject.call.use.name)}"'
        if subject.thread and self._points.label(subject.thread) != "primary":
            return f"{words} for {self._points.title(subject.thread)}"
        return words

    def _waiting_at(self, spot: Spot) -> Parked:
        return Parked(partial(self._quiet.has_released, spot))


def _subject(point: RequestArrives, envelope: Envelope) -> _Subject:
    if (session := point.session) is None:
        return _Subject(None)
    event = _first_event(envelope.body) if point.route == "sessions.events.send" else {}
    call = session.calls.get(event.get("tool_use_id") or event.get("custom_tool_use_id", ""))
    thread_id = envelope.thread_id or event.get("session_thread_id", "")
    thread = call.thread if call else session.threads.get(thread_id, session.primary)
    return _Subject(thread, event.get("type", ""), call)


def _sets_a_session_going(route: str, body: bytes) -> bool:
    """If such a reply were lost, agents would work on, and no client could know to stop them."""
    if route == "sessions.create":
        return bool(_first_event(body, "initial_events"))
    return route in ("deployments.run", "dreams.create")


def _first_event(body: bytes, field: str = "events") -> dict[str, str]:
    """The event's keys that hold text. The body has not been checked yet, and may be anything."""
    try:
        event = from_json(body)[field][0]
        return {key: value for key, value in event.items() if isinstance(value, str)}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def _may_fail_now(thread: Thread) -> bool:
    is_deciding = thread.pause is not None and thread.pause.kind == "player"
    return thread.kind is ThreadKind.SUBAGENT and thread.request is not None and not is_deciding
