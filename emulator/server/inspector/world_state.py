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

_identities: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def identity_of(world_or_server: object) -> str:
    """A name or a URL stays the same after a reset or a restart, and this does not."""
    return _identities.setdefault(world_or_server, uuid.uuid4().hex)


def world_state(world: World, record: SessionRecord | None) -> Json:
    sessions = world.sessions.played()[-_NEWEST_SHOWN:]
    entries = world.journal.entries
    unanswered = [entry.number for entry in entries if not entry.is_answered]
    return {
        "agents": starting.clients_agents(world)[-_NEWEST_SHOWN:],
        "by_hand": _by_hand(world),
        # The page never reads this count. It changes the state's version, and so wakes the feed.
        "cuts": sum(1 + cut.has_resumed for entry in entries for cut in entry.cuts),
        "findings": findings(world, record),
        "identity": identity_of(world),
        "menus": _MENUS,
        "preferred": world.library.preferred.scenario.name,
        "scenarios": starting.scenarios(world),
        "sessions": [session_heading(world, each) for each in sessions],
        "unanswered": unanswered,
        **surroundings(world, record),
    }


def surroundings(world: World, record: SessionRecord | None) -> Json:
    """The part of the world's state that depends on the session on screen."""
    return {"faults": _faults(world, record), "holds": _holds(world, record)}


def _by_hand(world: World) -> list[Json]:
    """Each with the session of every turn that handing the agent back would end."""
    turns = world.outside.turns.open()
    return [
        {"name": name, "turns": [t.thread.session.id for t in turns if t.played_by() is agent]}
        for name, agent in world.outside.agents.items()
        if agent.by_hand
    ]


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
        _fault(armed)
        | {"is_live": armed.is_live(scenario.name, session), "struck": armed.times_fired(session)}
        for armed in world.faults.armed
        if armed.scenario in (None, scenario.name) and armed.session in (None, session)
    ]


def _fault(armed: Armed) -> Json:
    fault = armed.fault
    stated = sorted(fault.model_fields_set - {"where", "request", "stream"})
    return {
        "keys": {key: value for key in stated if (value := getattr(fault, key))},
        "limit": fault.times or (None if fault.until else 1),
        "origin": str(fault.where) if armed.scenario else None,
        "is_of_session": armed.session is not None,
        "target": fault.request or f"stream {fault.stream}",
    }
