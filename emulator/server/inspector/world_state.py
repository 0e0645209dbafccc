"""A world as the page shows it. Holds and faults are those that bear on the session on screen."""

import uuid
from typing import get_args
from weakref import WeakKeyDictionary

from emulator.base.wire import Json
from emulator.engine.holds import Holds
from emulator.engine.session_errors import KINDS
from emulator.schema.events import EventType
from emulator.schema.route_names import ROUTE_NAMES
from emulator.server.inspector import starting
from emulator.server.inspector.problems import findings
from emulator.server.inspector.session_state import session_heading
from emulator.world.faults import Armed
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_NEWEST_SHOWN = 200
_MENUS = {
    "event_types": sorted(get_args(EventType)),
    "routes": ROUTE_NAMES,
    "session_errors": [{"type": name, "retries": kind.retries} for name, kind in KINDS.items()],
}

# A world keeps its name when it is reset or the server restarts, but its identity changes.
_identities: WeakKeyDictionary[World, str] = WeakKeyDictionary()


def world_state(world: World, record: SessionRecord | None) -> Json:
    sessions = world.sessions.played()[-_NEWEST_SHOWN:]
    entries = world.journal.entries
    unanswered = [entry.number for entry in entries if not entry.is_answered]
    return {
        "agents": starting.clients_agents(world)[-_NEWEST_SHOWN:],
        "by_hand": [name for name, agent in world.outside.agents.items() if agent.by_hand],
        "faults": _faults(world, record),
        "findings": findings(world, record),
        "holds": _holds(world, record),
        "identity": _identities.setdefault(world, uuid.uuid4().hex),
        "menus": _MENUS,
        "preferred": world.library.preferred.scenario.name,
        "scenarios": starting.scenarios(world),
        "sessions": [session_heading(world, each) for each in sessions],
        "unanswered": unanswered,
    }


def _holds(world: World, record: SessionRecord | None) -> list[Json]:
    runtime, preferred = world.runtime, world.library.preferred
    names = {name for name, threads in runtime.held.items() if threads} | world.faults.holds
    names |= preferred.scenario.holds | (record.scenario.holds if record else set())
    for_new_sessions = Holds(runtime.holds, preferred.holds)
    return [
        {
            "is_open": for_new_sessions.is_open(name),
            "name": name,
            "threads": len(runtime.held.get(name, ())),
        }
        for name in sorted(names)
    ]


def _faults(world: World, record: SessionRecord | None) -> list[Json]:
    scenario = record.scenario if record else world.library.preferred.scenario
    session = record.session if record else None
    return [
        _fault(armed) | {"is_live": armed.is_live(scenario.name, session)}
        for armed in world.faults.armed
        if armed.scenario in (None, scenario.name) and armed.session in (None, session)
    ]


def _fault(armed: Armed) -> Json:
    fault = armed.fault
    stated = sorted(fault.model_fields_set - {"where", "request", "stream"})
    return {
        "keys": {key: value for key in stated if (value := getattr(fault, key))},
        "origin": str(fault.where) if armed.scenario else None,
        "is_of_session": armed.session is not None,
        "target": fault.request or f"stream {fault.stream}",
    }
