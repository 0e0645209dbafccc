"""The control routes that change a world."""

from emulator.base.clock import format_time
from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted, suggest
from emulator.base.wire import Json
from emulator.engine import pauses
from emulator.scenario.loading import Source, build
from emulator.scenario.settings import NO_SETTINGS, Settings, parse_settings
from emulator.schema.bundles import Bundle
from emulator.schema.control import Advance, AnyKeys, ScenarioQuery, Wait
from emulator.server.control.bundles import read_bundle, read_source
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

routes = Router()


@routes.add("scenarios.load", "POST /_emulator/scenarios")
async def load_scenario(world: World, body: bytes, query: ScenarioQuery) -> Json:
    return _load(world, [await read_source(body, query.name, query.name)], NO_SETTINGS)


@routes.add("scenarios.load_bundle", "POST /_emulator/bundles")
async def load_bundle(world: World, body: Bundle) -> Json:
    """What `Emulator.load` sends, so that problems name the user's files and lines."""
    chain = await read_bundle(body)
    return _load(world, chain, parse_settings(body.settings, "<settings>"))


@routes.add("scenarios.activate", "POST /_emulator/scenarios/{name}/activate")
def activate_scenario(world: World, name: str) -> Json:
    world.library.activate(world.library.named(name))
    return {"name": name}


@routes.add("settings", "POST /_emulator/settings")
def configure(world: World, body: AnyKeys) -> Json:
    world.configure(parse_settings(body.model_dump(), "<settings>"))
    return {}


@routes.add("faults", "POST /_emulator/faults")
def add_fault(world: World, body: AnyKeys) -> Json:
    world.configure(parse_settings({"faults": [body.model_dump()]}, "<control>"))
    return {}


@routes.add("holds.wait", "POST /_emulator/holds/{name}/wait")
async def wait_for_hold(driver: Driver, name: str, body: Wait) -> Json:
    world = driver.world
    name = _known_hold(world, name)
    reason = await driver.wait(lambda: world.runtime.held.get(name), body.timeout)
    if not world.runtime.held.get(name):
        released = ", which is already released" if name in world.runtime.released else ""
        problem = f"no thread came to the hold {quoted(name)}{released} ({reason})"
        raise driver.wait_failed(problem)
    return _hold_view(world, name)


@routes.add("holds.release", "POST /_emulator/holds/{name}/release")
def release_hold(world: World, name: str) -> Json:
    name = _known_hold(world, name)
    pauses.release(world.runtime, name)
    world.alert_streams()
    return _hold_view(world, name)


@routes.add("holds.close", "POST /_emulator/holds/{name}/close")
def close_hold(world: World, name: str) -> Json:
    name = _known_hold(world, name)
    pauses.close(world.runtime, name)
    world.alert_streams()
    return _hold_view(world, name)


@routes.add("clock.advance", "POST /_emulator/clock/advance")
def advance(world: World, body: Advance) -> Json:
    return {"now": format_time(world.advance(body.seconds))}


@routes.add("reset", "POST /_emulator/reset")
@routes.add("world.delete", "DELETE /_emulator/world")
def drop_world(worlds: Worlds, key: str) -> Json:
    """A world is made on first use, so freeing it and returning it to its start are one thing."""
    worlds.drop(key)
    return {}


def _load(world: World, chain: list[Source], overrides: Settings) -> Json:
    scenario = build(chain, world.library.scenarios)
    world.load(scenario, overrides)
    return {"name": scenario.name, "warnings": [str(warning) for warning in scenario.warnings]}


def _known_hold(world: World, name: str) -> str:
    name = canonical(name)
    # A session keeps its scenario, and so its holds, when another replaces it.
    known = world.library.holds | world.faults.holds | world.runtime.held.keys()
    if name not in known and not any(name in r.scenario.holds for r in world.sessions):
        raise ApiError(status=404, hint=f"no hold {quoted(name)}; {suggest(name, known)}")
    return name


def _hold_view(world: World, name: str) -> Json:
    held = [thread.id for thread in world.runtime.held.get(name, ())]
    return {"name": name, "released": name in world.runtime.released, "threads": held}
