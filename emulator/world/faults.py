"""The points at which HTTP can go wrong, and the faults that a world has armed for them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from emulator.base.errors import Where
from emulator.base.text import canonical, quoted
from emulator.engine.choices import Point
from emulator.engine.holds import Holds
from emulator.engine.log import Cursor, Event
from emulator.engine.state import Runtime, Session, Thread
from emulator.scenario.faults import ANY, PRIMARY, Fault
from emulator.scenario.model import Scenario


@dataclass(frozen=True)
class Parked:
    """An answer that puts a request or a stream off. The point is asked again afterwards."""

    is_over: Callable[[], bool]


@dataclass(frozen=True)
class Mishap:
    """An answer that makes a request fail, or that holds its reply back."""

    cause: Where
    status: int | None = None
    message: str | None = None
    retry_after: float | None = None
    drop: bool = False
    applied: bool = False
    """Whether a request that fails takes effect all the same."""
    leaves_orphan: bool = False
    """Whether the session that the request creates counts as one whose id no client knows."""
    delay: float = 0
    hold: str | None = None
    is_over: Callable[[], bool] = bool
    """Tells when the hold has been released, or the fault cleared."""

    @property
    def fails_request(self) -> bool:
        return self.drop or self.status is not None


@dataclass(frozen=True)
class ChildEnds:
    """An answer that has a running child fail and terminate, just before the request is served."""

    child: Thread


@dataclass(frozen=True)
class Cut:
    """An answer that ends a stream, or that stalls it."""

    cause: Where
    kind: str
    """`eof`, `reset`, `error` or `stall`."""
    message: str | None = None
    is_over: Callable[[], bool] = bool
    """Tells when a stall has ended."""
    resumes: bool = True
    """Whether the stream goes on after a stall. Otherwise another cut follows."""


@dataclass(frozen=True, eq=False)
class Envelope:
    """The details that tell a request from others on its route. Each attempt has its own."""

    path: str
    query: Mapping[str, str]
    body: bytes
    thread_id: str | None
    is_write: bool
    is_retry: bool
    timeout: float | None
    """The seconds for which the client says that it will wait for the reply."""


@dataclass(frozen=True)
class RequestArrives(Point[Mishap | ChildEnds | Parked | None]):
    route: str
    session: Session | None
    envelope: Envelope
    orderly = None


@dataclass(frozen=True, eq=False)
class StreamIsOpen(Point[Cut | Parked | None]):
    """A connection's point, which is asked on connecting and again whenever the stream wakes."""

    thread: Thread
    cursor: Cursor
    read_timeout: float | None
    """The seconds for which the client will wait for the next byte. None if that is not known."""
    spared_by: set[object] = field(default_factory=set)
    """The faults that have let this connection pass, and so do not count it again."""
    orderly = None


@dataclass(frozen=True)
class EventWasStreamed(Point[Cut | None]):
    thread: Thread
    cursor: Cursor
    event: Event
    count: int
    """How many events this connection has carried."""
    orderly = None


_FaultPoint = RequestArrives | StreamIsOpen | EventWasStreamed


@dataclass(eq=False)
class Armed:
    """A fault, and what it has done. A session of None stands for the routes that have none."""

    fault: Fault
    holds: Holds
    """The holds that end the fault on routes without a session."""
    scenario: str | None = None
    """The fault applies only where this scenario is the chosen one."""
    session: Session | None = None
    """The fault applies only to this session."""
    counts_each_session: bool = False
    is_from_setup: bool = False
    is_cleared: bool = False
    cleared_for: set[Session] = field(default_factory=set)
    struck: set[Session | None] = field(default_factory=set)
    _chances: Counter[Session | None] = field(default_factory=Counter)

    def times_fired(self, session: Session | None) -> int:
        return max(0, self._chances[self._counted_as(session)] - self.fault.skip)

    def fires(self, session: Session | None) -> bool:
        self._chances[self._counted_as(session)] += 1
        if fires := self.times_fired(session) > 0:
            self.struck.add(session)
        return fires

    def is_over(self, session: Session | None) -> bool:
        holds, until = session.holds if session else self.holds, self.fault.until
        is_released = until is not None and holds.is_open(until)
        return is_released or self.is_cleared or session in self.cleared_for

    def effect(self, session: Session | None) -> Mishap | Cut:
        fault, is_over = self.fault, partial(self.is_over, session)
        if fault.stream:
            return Cut(fault.where, fault.cut, fault.message, is_over)
        return Mishap(
            fault.where,
            fault.status,
            fault.message,
            fault.retry_after,
            drop=fault.drop,
            applied=fault.applied,
            delay=fault.delay,
            hold=fault.until,
            is_over=is_over,
        )

    def is_live(self, scenario: str, session: Session | None) -> bool:
        unlimited = self.fault.times is None and self.fault.until is not None
        has_more = unlimited or self.times_fired(session) < (self.fault.times or 1)
        applies = self.scenario in (None, scenario) and self.session in (None, session)
        return has_more and applies and not self.is_over(session)

    @property
    def is_spent(self) -> bool:
        if not self.struck:
            return False
        if self.fault.times is None and self.fault.until is not None:
            return all(map(self.is_over, self.struck))
        return all(self.times_fired(each) >= (self.fault.times or 1) for each in self.struck)

    def blocks(self, session: Session | None) -> bool:
        """Whether the fault has begun for this session, or for any, and lasts until a release."""
        concerned = self.struck
        if session:
            concerned = concerned & ({session} if self.counts_each_session else {session, None})
        return self.fault.until is not None and not all(map(self.is_over, concerned))

    def _counted_as(self, session: Session | None) -> Session | None:
        return session if self.counts_each_session else None


class Faults:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.armed: list[Armed] = []
        self._was_cleared = False

    @property
    def holds(self) -> set[str]:
        return {each.fault.until for each in self.armed if each.fault.until}

    def arm(
        self,
        faults: list[Fault],
        scenario: Scenario | None = None,
        scenario_holds: Holds | None = None,
        *,
        session: Session | None = None,
        is_from_setup: bool = False,
    ) -> None:
        """A catalog scenario's faults are armed on first use, but as if from the start."""
        if not faults or (is_from_setup and self._was_cleared):
            return
        holds = Holds(self._runtime.holds, scenario_holds or Holds())
        name = scenario.name if scenario else None
        is_own = bool(scenario and scenario.document.match)
        self.armed += [Armed(each, holds, name, session, is_own, is_from_setup) for each in faults]
        self.armed.sort(key=lambda each: not each.is_from_setup)

    def disarm(self, scenario: str) -> None:
        """Remove a scenario's faults. Their stalls and outages go on, unlike after `clear`."""
        self.armed = [each for each in self.armed if each.scenario != scenario]

    def clear(self, scenario: str | None = None) -> None:
        """Clear all faults, or one scenario's."""
        self._was_cleared |= scenario is None
        self._clear(lambda armed: scenario in (None, armed.scenario))

    def spare(self, session: Session) -> None:
        """Clear the session's own faults, and exempt it from all others."""
        self._clear(lambda armed: armed.session is session)
        for armed in self.armed:
            armed.cleared_for.add(session)

    def are_due(self, is_meant: Callable[[Fault], bool]) -> bool:
        """Whether such a fault has yet to strike as often as it may, or to be released."""
        return any(is_meant(each.fault) and not each.is_spent for each in self.armed)

    def outages(self, session: Session | None = None) -> list[str]:
        """The faults that only a release will end, in words: this session's, or else all."""
        return [
            f"the fault at {armed.fault.where} lasts until the hold {quoted(hold)} is released"
            for armed in self.armed
            if (hold := armed.fault.until) and armed.blocks(session)
        ]

    def _clear(self, is_meant: Callable[[Armed], bool]) -> None:
        for armed in self.armed:
            armed.is_cleared = is_meant(armed)
        self.armed = [each for each in self.armed if not each.is_cleared]


class FaultPolicy:
    """A world's faults, as they apply where one scenario is the chosen one."""

    def __init__(self, faults: Faults, scenario: Scenario) -> None:
        self._faults, self._scenario = faults, scenario

    @property
    def points(self) -> tuple[type[Point[Any]], ...]:
        return (RequestArrives, StreamIsOpen, EventWasStreamed) if self._faults.armed else ()

    def answer(self, point: _FaultPoint) -> Mishap | Cut | None:
        session = point.session if isinstance(point, RequestArrives) else point.thread.session
        live = (each for each in self._faults.armed if each.is_live(self._scenario.name, session))
        armed = next((each for each in live if self._strikes(each, point)), None)
        return armed.effect(session) if armed else None

    def _strikes(self, armed: Armed, point: _FaultPoint) -> bool:
        fault = armed.fault
        if isinstance(point, RequestArrives):
            return fault.request in (point.route, ANY) and armed.fires(point.session)
        if not self._is_on_stream(fault, point.thread):
            return False
        session = point.thread.session
        if isinstance(point, EventWasStreamed):
            return fault.after in (point.event.type, point.count) and armed.fires(session)
        is_outage = fault.until is not None and armed.times_fired(session) > 0
        if (fault.after is not None and not is_outage) or armed in point.spared_by:
            return False
        if not (fires := armed.fires(session)):
            point.spared_by.add(armed)
        return fires

    def _is_on_stream(self, fault: Fault, thread: Thread) -> bool:
        if fault.stream == PRIMARY and thread.is_primary:
            return True
        if fault.stream is None:
            return False
        return fault.stream in (ANY, thread.id, thread.alias) or is_of_agent(thread, fault.stream)


def is_of_agent(thread: Thread, name: str) -> bool:
    """Whether `name` is the thread's agent, or the key of an entry whose `config` names it."""
    in_api = canonical(thread.agent["name"])
    return name in (in_api, thread.role) or thread.session.cast.agent_name(name) == in_api
