"""The events that a world's streams and lists have given to its clients."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from emulator.engine.log import PREVIEW, Event
from emulator.engine.state import Thread
from emulator.world.world import World


class Delivery(NamedTuple):
    thread: Thread
    events: Sequence[Event]
    way: Literal["stream", "list"]
    after_request: int
    """The number of the journal's newest request at the time."""


class Deliveries:
    """Only an explored world keeps these, since a poller is given its history again and again."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.in_order: list[Delivery] = []
        self.had_previews = False
        self.last_status = ""
        """The newest status event of a session that a client was given, with its stop reason."""
        self._given: set[tuple[Thread, int]] = set()
        world.runtime.on_delivery = self._add

    def has(self, thread: Thread, event: Event) -> bool:
        return (thread, event.position) in self._given

    def _add(self, thread: Thread, events: Sequence[Event], way: Literal["stream", "list"]) -> None:
        self.had_previews |= any(event.position == PREVIEW for event in events)
        new = [each for each in events if each.position != PREVIEW and not self.has(thread, each)]
        self._given.update((thread, event.position) for event in new)
        if new:
            self.in_order.append(Delivery(thread, new, way, self.world.journal.count))
        for event in sorted(new, key=lambda each: each.position):
            if event.type.startswith("session.status_"):
                self.last_status = f"{event.type} {stop_reason(event)}"


def stop_reason(event: Event) -> str:
    """The type of an idle's stop reason. A raw event may have any shape."""
    reason = event.data.get("stop_reason")
    return str(reason.get("type")) if isinstance(reason, dict) else ""
