"""Event types and route names, as a test gives them.

A wait for a misspelt one would only time out, and an assertion that there is none would pass.
"""

from collections.abc import Sequence
from typing import get_args

from emulator.base.errors import ApiError
from emulator.base.text import nearest, quoted
from emulator.engine.status import UNKNOWN_EVENT
from emulator.scenario.nodes import Mapping
from emulator.scenario.steps import Emit
from emulator.schema.events import EventType
from emulator.schema.route_names import ROUTE_NAMES
from emulator.world.world import World

EVENT_TYPES: tuple[str, ...] = (*get_args(EventType), UNKNOWN_EVENT)


def check_found_none(wanted: str, known: Sequence[str]) -> None:
    """For a list that came out empty. It may be asked for a name that nothing resembles."""
    if wanted not in known:
        _check_kind(wanted)
        if meant := nearest(wanted, known, 0.8):
            raise ApiError(hint=f"nothing is named {quoted(wanted)}; did you mean {quoted(meant)}?")


def check_awaited_route(name: str) -> None:
    if name not in ROUTE_NAMES:
        _check_kind(name)
        raise ApiError(hint=f"no route is named {quoted(name)}; {_advice(name, ROUTE_NAMES)}")


def check_awaited_type(world: World, event_type: str) -> None:
    if event_type in EVENT_TYPES or _is_scripted(world, event_type) or _has_come(world, event_type):
        return
    check_found_none(event_type, EVENT_TYPES)
    if not world.outside.is_in_use:  # A function may emit any type.
        problem = f"no event has the type {quoted(event_type)}, and no scenario emits one"
        raise ApiError(hint=f"{problem}; {_advice(event_type, EVENT_TYPES)}")


def _check_kind(word: str) -> None:
    """For a word that is not of the kind that was asked for."""
    if word in ROUTE_NAMES:
        advice = (
            "wait for it with wait_for_request (POST /_emulator/requests/wait), or list requests"
        )
        raise ApiError(hint=f"{quoted(word)} is a route, and no event type; {advice}")
    if word in EVENT_TYPES:
        advice = "wait for it with wait_for (POST /_emulator/wait), or list events"
        raise ApiError(hint=f"{quoted(word)} is an event type, and no route; {advice}")


def _advice(word: str, known: Sequence[str]) -> str:
    containing = [each for each in known if word in each]
    return f"did you mean {quoted(nearest(word, containing or known, cutoff=0) or '')}?"


def _has_come(world: World, event_type: str) -> bool:
    threads = (t for record in world.sessions.played() for t in record.session.threads.values())
    return any(event.type == event_type for thread in threads for event in thread.log.history)


def _is_scripted(world: World, event_type: str) -> bool:
    played = (record.scenario for record in world.sessions.played())
    scenarios = {*world.library.scenarios.values(), *played}
    entries = (entry for scenario in scenarios for entry in scenario.document.agents.values())
    events = (step.emit.node for entry in entries for step in entry.steps if isinstance(step, Emit))
    types = (str(event["type"]) for event in events if isinstance(event, Mapping))
    return any(each == event_type or "<<" in each for each in types)
