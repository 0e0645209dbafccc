"""The points at which HTTP can go wrong, and the faults that a world has armed for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from emulator.base.text import canonical, quoted
from emulator.engine.choices import Point
from emulator.engine.state import Runtime, Thread
from emulator.scenario.faults import ANY, PRIMARY, Fault


@dataclass(frozen=True)
class RequestArrives(Point[Fault | None]):
    route: str
    orderly = None

    @property
    def name(self) -> str:
        return f"request.{self.route}"


@dataclass(frozen=True, eq=False)
class StreamIsOpen(Point[Fault | None]):
    """One for each connection. It is asked on connecting, and again whenever the stream wakes."""

    thread: Thread
    spared_by: set[object] = field(default_factory=set)
    """The faults that have let this connection pass, and so do not count it again."""
    orderly = None

    @property
    def name(self) -> str:
        return f"stream.{self.thread.name}"


@dataclass(frozen=True)
class EventWasStreamed(Point[Fault | None]):
    thread: Thread
    event_type: str
    count: int
    """Of all events on this connection."""
    orderly = None

    @property
    def name(self) -> str:
        return f"stream.{self.thread.name}.{self.event_type}"


@dataclass(eq=False)
class Armed:
    fault: Fault
    scenario: str | None
    """It applies only where this scenario is the chosen one."""
    skipped: int = 0
    fired: int = 0

    def fires(self) -> bool:
        if self.skipped < self.fault.skip:
            self.skipped += 1
            return False
        self.fired += 1
        return True


class Faults:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.armed: list[Armed] = []

    @property
    def holds(self) -> set[str]:
        return {each.fault.until for each in self.armed if each.fault.until}

    def arm(self, faults: list[Fault], scenario: str | None = None) -> None:
        """A scenario's faults replace those that it had before."""
        self.armed = [each for each in self.armed if scenario is None or each.scenario != scenario]
        self.armed += [Armed(fault, scenario) for fault in faults]

    def is_over(self, fault: Fault) -> bool:
        return fault.until in self._runtime.released

    def outages(self) -> list[str]:
        """The faults that have begun and that only a release will end, in words."""
        return [
            f"the fault at {armed.fault.where} lasts until the hold {quoted(hold)} is released"
            for armed in self.armed
            if (hold := armed.fault.until) and armed.fired and not self.is_over(armed.fault)
        ]

    def live(self, scenario: str) -> Iterator[Armed]:
        for armed in self.armed:
            fault = armed.fault
            unlimited = fault.times is None and fault.until is not None
            has_more = unlimited or armed.fired < (fault.times or 1)
            if has_more and armed.scenario in (None, scenario) and not self.is_over(fault):
                yield armed


class FaultPolicy:
    """A world's faults, as they apply where one scenario is the chosen one."""

    def __init__(self, faults: Faults, scenario: str) -> None:
        self._faults, self._scenario = faults, scenario

    @property
    def points(self) -> tuple[type[Point[Any]], ...]:
        return (RequestArrives, StreamIsOpen, EventWasStreamed) if self._faults.armed else ()

    def answer(self, point: RequestArrives | StreamIsOpen | EventWasStreamed) -> Fault | None:
        live = self._faults.live(self._scenario)
        return next((armed.fault for armed in live if _strikes(armed, point)), None)


def _strikes(armed: Armed, point: RequestArrives | StreamIsOpen | EventWasStreamed) -> bool:
    fault = armed.fault
    if isinstance(point, RequestArrives):
        return fault.request in (point.route, ANY) and armed.fires()
    if not _is_on_stream(fault, point.thread):
        return False
    if isinstance(point, EventWasStreamed):
        return fault.after in (point.event_type, point.count) and armed.fires()
    is_outage = fault.until is not None and armed.fired > 0
    if (fault.after is not None and not is_outage) or armed in point.spared_by:
        return False
    if not (fires := armed.fires()):
        point.spared_by.add(armed)
    return fires


def _is_on_stream(fault: Fault, thread: Thread) -> bool:
    names = {ANY, thread.id, thread.alias, canonical(thread.agent["name"])} - {None}
    return fault.stream in names or (fault.stream == PRIMARY and thread.is_primary)
