"""Which session and thread a test means."""

from emulator.base.errors import ApiError
from emulator.base.text import canonical, printable, quoted
from emulator.engine.state import Session, Thread
from emulator.world.world import World


def sessions(world: World, session_id: str | None) -> list[Session]:
    return [each.session for each in world.sessions.played() if session_id in (None, each.id)]


def find_thread(world: World, name: str | None, session_id: str | None) -> Thread | None:
    """By id, `as` name or agent's name; the primary by default. None if there is none yet."""
    candidates = sessions(world, session_id)
    threads = [thread for session in candidates for thread in session.threads.values()]
    wanted = canonical(name or "primary")
    matches = [t for t in threads if name and wanted in (t.id, t.alias)]
    matches = matches or [t for t in threads if name and wanted == canonical(t.agent["name"])]
    matches = matches or [session.primary for session in candidates if wanted == "primary"]
    if len(matches) > 1:
        raise ApiError(
            hint=f"{len(matches)} threads match {quoted(wanted)}; choose one by its id, "
            f"its `as` name or its session:\n{_listed(matches)}"
        )
    return matches[0] if matches else None


def thread(world: World, name: str | None, session_id: str | None) -> Thread:
    if found := find_thread(world, name, session_id):
        return found
    existing = [each for session in sessions(world, None) for each in session.threads.values()]
    place = f" in session {quoted(session_id)}" if session_id else ""
    known = f"there are:\n{_listed(existing)}" if existing else "no session has been created"
    raise ApiError(status=404, hint=f"no thread {quoted(name or 'primary')}{place}; {known}")


def is_over(world: World, name: str | None, session_id: str | None) -> bool:
    """Whether the thread has terminated, and no later one can take its name over with `as`."""
    found = find_thread(world, name, session_id)
    if not (found and found.log.ended):
        return False
    scenarios = {*world.library.scenarios.values(), *(r.scenario for r in world.sessions.played())}
    entries = (entry for scenario in scenarios for entry in scenario.document.agents.values())
    aliases = {each.alias for entry in entries for each in entry.assignments()}
    return canonical(name or "") not in aliases - {found.alias}


def _listed(threads: list[Thread]) -> str:
    lines = (
        f"  {quoted(t.name)} ({t.id}, {t.status}) in session {t.session.id}" for t in threads[:50]
    )
    return "\n".join(map(printable, lines))
