"""The faults that are armed in a world, and which of them fires now."""

from collections.abc import Iterator
from dataclasses import dataclass

from emulator.base.text import canonical, quoted
from emulator.engine.state import Runtime, Thread
from emulator.scenario.faults import ANY, PRIMARY, Fault


@dataclass(eq=False)
class Armed:
    fault: Fault
    scenario: str | None
    """It applies only where this scenario is the chosen one."""
    skipped: int = 0
    fired: int = 0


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

    def for_request(self, route: str, scenario: str | None) -> Fault | None:
        for armed in self._live(scenario):
            if armed.fault.request in (route, ANY) and _fires(armed):
                return armed.fault
        return None

    def for_connection(self, thread: Thread, spared: set[Armed]) -> Fault | None:
        """A cut that needs no event. `spared` holds those that have skipped this connection."""
        for armed in self._on_stream(thread):
            is_outage = armed.fault.until is not None and armed.fired > 0
            if (armed.fault.after is None or is_outage) and armed not in spared:
                if _fires(armed):
                    return armed.fault
                spared.add(armed)
        return None

    def after_event(self, thread: Thread, event_type: str, count: int) -> Fault | None:
        for armed in self._on_stream(thread):
            if armed.fault.after in (event_type, count) and _fires(armed):
                return armed.fault
        return None

    def _on_stream(self, thread: Thread) -> Iterator[Armed]:
        names = {ANY, thread.id, thread.alias, canonical(thread.agent["name"])} - {None}
        for armed in self._live(thread.session.scenario.name):
            if armed.fault.stream in names or (armed.fault.stream == PRIMARY and thread.is_primary):
                yield armed

    def _live(self, scenario: str | None) -> Iterator[Armed]:
        for armed in self.armed:
            fault = armed.fault
            unlimited = fault.times is None and fault.until is not None
            has_more = unlimited or armed.fired < (fault.times or 1)
            if has_more and armed.scenario in (None, scenario) and not self.is_over(fault):
                yield armed


def _fires(armed: Armed) -> bool:
    if armed.skipped < armed.fault.skip:
        armed.skipped += 1
        return False
    armed.fired += 1
    return True
