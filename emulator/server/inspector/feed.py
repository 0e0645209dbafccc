"""All that the page shows. It reads the logs themselves, so no thread counts as watched."""

import hashlib

from emulator.base.wire import Json, encode
from emulator.server.inspector import rows
from emulator.server.inspector.session_state import session_state
from emulator.server.inspector.world_state import identity_of, world_state
from emulator.server.web.worlds import Worlds
from emulator.world.world import World


def world_to_show(worlds: Worlds) -> str:
    """The default one, unless clients have only used others."""
    used = [name for name, driver in worlds.live.items() if driver.world.journal.entries]
    return used[-1] if used and worlds.default_name not in used else worlds.default_name


def look(
    worlds: Worlds, name: str | None, session_id: str | None, after: int, requests_after: int
) -> Json:
    """The state whole, and of the events and requests only those that the page lacks."""
    name = name or world_to_show(worlds)
    state: Json = {
        "name": name,
        "saves": [save.view() for save in worlds.saves.values()],
        "server": identity_of(worlds),
        "session": None,
        "world": None,
        "worlds": [_heading(driver.world) for driver in worlds.live.values()],
    }
    added: Json = {"requests": [], "rows": []}
    if driver := worlds.live.get(name):
        world = driver.world
        played = world.sessions.played()
        newest = played[-1] if played else None
        record = next((each for each in played if each.id == session_id), newest)
        state["world"] = world_state(world, record)
        added["requests"] = rows.requests(world.journal, requests_after)
        if record:
            state["session"] = session_state(world, record)
            added["rows"] = rows.events(record.session, after)
    return state | added | {"version": hashlib.sha256(encode(state)).hexdigest()[:16]}


def _heading(world: World) -> Json:
    entries = world.journal.entries
    requests = entries[-1].number if entries else 0
    return {
        "last_session_at": max((each.created_at for each in world.sessions), default=0),
        "name": world.name,
        "requests": requests,
        "sessions": len(world.sessions),
    }
