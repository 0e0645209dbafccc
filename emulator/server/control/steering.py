"""The control routes that change a world."""

from emulator.base.clock import format_time
from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine import pauses
from emulator.engine.holds import Holds
from emulator.engine.state import Thread
from emulator.scenario.model import Scenario
from emulator.scenario.settings import parse_settings
from emulator.schema.bundles import BundleLoad
from emulator.schema.control import (
    Advance,
    AnyKeys,
    FaultCreate,
    ScenarioQuery,
    SessionSelector,
    SessionWait,
)
from emulator.server.control import selection
from emulator.server.control.bundles import read_bundle, read_source
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

routes = Router()


@routes.add("scenarios.load", "POST /_emulator/scenarios")
async def load_scenario(world: World, body: bytes, query: ScenarioQuery) -> Json:
    return _loaded(world.load_chain([await read_source(body, query.name, query.name)]))


@routes.add("scenarios.load_bundle", "POST /_emulator/bundles")
async def load_bundle(world: World, body: BundleLoad) -> Json:
    """What `Emulator.load` sends, so that problems name the user's files and lines."""
    chain, overrides = await read_bundle(body), parse_settings(body.settings, "<settings>")
    return _loaded(world.load_chain(chain, overrides, functions_follow=body.functions_follow))


@routes.add("scenarios.activate", "POST /_emulator/scenarios/{name}/activate")
def activate_scenario(world: World, name: str) -> Json:
    world.library.activate(world.library.named(name))
    return {"name": name}


@routes.add("scenarios.unload", "DELETE /_emulator/scenarios/{name}")
def unload_scenario(world: World, name: str) -> Json:
    world.unload(name)
    return {"name": name}


@routes.add("settings", "POST /_emulator/settings")
def configure(world: World, body: AnyKeys) -> Json:
    world.configure(parse_settings(body.model_dump(), "<settings>"))
    return {}


@routes.add("faults", "POST /_emulator/faults")
def add_fault(world: World, body: FaultCreate) -> Json:
    [fault] = parse_settings({"faults": [body.model_extra]}, "<control>").faults
    if body.session is None:
        world.faults.arm([fault])
    elif record := world.sessions.find(body.session):
        if not fault.can_strike_a_session:
            raise ApiError(hint=f"{fault.request} is no request to one session")
        world.faults.arm([fault], session=record.session)
    else:
        selection.check(world, body.session)
        loaded = world.library.named(body.session)
        world.faults.arm([fault], loaded.scenario, loaded.holds)
    world.alert_streams()
    return {}


@routes.add("faults.clear", "DELETE /_emulator/faults")
def clear_faults(world: World, query: SessionSelector) -> Json:
    selection.check(world, query.session)
    if query.session is None:
        world.faults.clear()
    else:
        if loaded := selection.scenario(world, query.session):
            world.faults.clear(loaded.scenario.name)
        for session in selection.sessions(world, query.session):
            world.faults.spare(session)
    world.alert_streams()
    return {}


@routes.add("holds.wait", "POST /_emulator/holds/{name}/wait")
async def wait_for_hold(driver: Driver, name: str, body: SessionWait) -> Json:
    hold = _Hold(driver.world, name, body.session)
    reason = await driver.wait(hold.threads, body.timeout, body.session)
    if not hold.threads():
        released = ", which is already released" if hold.is_open() else ""
        problem = f"no thread came to the hold {quoted(hold.name)}{released} ({reason})"
        raise driver.wait_failed(problem, body.session)
    return hold.view()


@routes.add("holds.release", "POST /_emulator/holds/{name}/release")
def release_hold(world: World, name: str, body: SessionSelector) -> Json:
    hold = _Hold(world, name, body.session)
    pauses.release(world.runtime, hold.name, *hold.scopes())
    world.alert_streams()
    return hold.view()


@routes.add("holds.close", "POST /_emulator/holds/{name}/close")
def close_hold(world: World, name: str, body: SessionSelector) -> Json:
    hold = _Hold(world, name, body.session)
    pauses.close(world.runtime, hold.name, *hold.scopes())
    world.alert_streams()
    return hold.view()


@routes.add("clock.advance", "POST /_emulator/clock/advance")
def advance(world: World, body: Advance) -> Json:
    return {"now": format_time(world.advance(body.seconds))}


@routes.add("reset", "POST /_emulator/reset")
def reset_world(worlds: Worlds, key: str) -> Json:
    worlds.reset(key)
    return {}


@routes.add("world.delete", "DELETE /_emulator/world")
def drop_world(worlds: Worlds, key: str) -> Json:
    worlds.drop(key)
    return {}


@routes.add("world.keep", "POST /_emulator/world/keep")
def keep_resources(worlds: Worlds, world: World) -> Json:
    return {"ids": worlds.inheritance.keep(world)}


@routes.add("world.current", "POST /_emulator/world/current")
def make_current(worlds: Worlds, world: World) -> Json:
    worlds.inheritance.make_current(world)
    return {}


def _loaded(scenario: Scenario) -> Json:
    return {"name": scenario.name, "warnings": [str(warning) for warning in scenario.warnings]}


class _Hold:
    """One hold, in the whole world or in the sessions that a test has selected."""

    def __init__(self, world: World, name: str, session: str | None) -> None:
        self.name, self._world, self._session = canonical(name), world, session
        selection.check(world, session)
        # A session keeps its scenario, and so its holds, when another replaces it.
        known = world.library.holds | world.faults.holds | world.runtime.held.keys()
        is_known = self.name in known or any(self.name in r.scenario.holds for r in world.sessions)
        if not is_known and not world.outside.is_in_use:  # A function may come to any hold.
            raise ApiError(status=404, hint=f"no hold {quoted(name)}; {suggest(name, known)}")

    def scopes(self) -> list[Holds]:
        if self._session is None:
            return [self._world.runtime.holds]
        loaded = selection.scenario(self._world, self._session)
        sessions = selection.sessions(self._world, self._session)
        return [*(each.holds for each in sessions), *([loaded.holds] if loaded else [])]

    def threads(self) -> list[Thread]:
        held = self._world.runtime.held.get(self.name, [])
        if self._session is None:
            return held
        sessions = selection.sessions(self._world, self._session)
        return [thread for thread in held if thread.session in sessions]

    def is_open(self) -> bool:
        """For a session, as it sees the hold. Otherwise, as a new session would."""
        world, session = self._world, self._session
        loaded = world.library.preferred if session is None else selection.scenario(world, session)
        views = [Holds(world.runtime.holds, loaded.holds)] if loaded else self.scopes()
        return all(each.is_open(self.name) for each in views)

    def view(self) -> Json:
        threads = self.threads()
        return {
            "name": self.name,
            "released": self.is_open(),
            "sessions": list(dict.fromkeys(thread.session.id for thread in threads)),
            "threads": [thread.id for thread in threads],
        }
