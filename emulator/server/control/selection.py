"""Which session and thread a test means."""

from emulator.base.errors import ApiError
from emulator.base.text import canonical, printable, quoted, suggest
from emulator.engine.state import Session, Thread
from emulator.world.faults import is_of_agent
from emulator.world.scenarios.library import LoadedScenario
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World


def sessions(world: World, session: str | None) -> list[Session]:
    """By id, or by the name of the scenario that they play; all by default."""
    return [each.session for each in _records(world, session)]


def scenario(world: World, session: str) -> LoadedScenario | None:
    """The loaded scenario, where `session` is a name and so covers its future sessions too."""
    return world.library.find(session)


def check(world: World, session: str | None) -> None:
    if session is None or scenario(world, session) or sessions(world, session):
        return
    ids = [each.id for each in world.sessions.played()]
    advice = suggest(session, [*ids, *world.library.scenarios])
    raise ApiError(status=404, hint=f"no session or scenario {quoted(session)}; {advice}")


def find_thread(world: World, name: str | None, session_id: str | None) -> Thread | None:
    """By id, `as` name or agent's name; the primary by default. None if there is none yet."""
    records, wanted = _records(world, session_id), canonical(name or "primary")
    threads = [t for r in records for t in r.session.threads.values() if name]
    matches = [t for t in threads if wanted in (t.id, t.alias)]
    matches = matches or [t for t in threads if wanted == canonical(t.agent["name"])]
    matches = matches or [t for t in threads if is_of_agent(t, wanted)]
    matches = matches or [record.session.primary for record in records if wanted == "primary"]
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


def _records(world: World, session: str | None) -> list[SessionRecord]:
    """A test cannot mean a session whose id its client never learnt, if there is another."""
    records = world.sessions.played(session)
    return [each for each in records if each.id not in world.sessions.orphans] or records


def _listed(threads: list[Thread]) -> str:
    lines = (
        f"  {quoted(t.name)} ({t.id}, {t.status}) in session {t.session.id}" for t in threads[:50]
    )
    return "\n".join(map(printable, lines))
