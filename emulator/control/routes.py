from starlette.requests import Request
from starlette.responses import Response

from emulator.base.errors import ApiError, ScenarioError
from emulator.base.text import nearest, quoted
from emulator.base.wire import Json
from emulator.engine import pauses
from emulator.scenario.loading import Source, build
from emulator.schema.control import ScenarioQuery, Wait
from emulator.web.driver import Driver
from emulator.web.replies import read_body
from emulator.web.routing import Router
from emulator.web.worlds import Worlds, api_key
from emulator.world import diagnosis
from emulator.world.world import World

PREFIX = "/_emulator"

routes = Router()


async def handle(request: Request, worlds: Worlds) -> Response:
    if (route := routes.match(request)) is None:
        path = request.scope["path"]
        closest = nearest(path, (route.path for route in routes.routes), cutoff=0)
        raise ApiError(status=404, hint=f"{path} is no control route; the nearest is {closest}")
    body = await read_body(request)
    try:
        return await route.call(request, body, worlds.get(api_key(request.headers)), worlds=worlds)
    except ScenarioError as error:
        raise ApiError(hint=str(error)) from None


@routes.add("health", f"GET {PREFIX}/health")
def health() -> Json:
    return {"status": "ok"}


@routes.add("scenarios.load", f"POST {PREFIX}/scenarios")
def load_scenario(world: World, body: bytes, query: ScenarioQuery) -> Json:
    scenario = build([Source.from_bytes(body, query.name, query.name)], world.library.scenarios)
    world.load(scenario)
    return {"name": scenario.name, "warnings": [str(warning) for warning in scenario.warnings]}


@routes.add("scenarios.activate", f"POST {PREFIX}/scenarios/{{name}}/activate")
def activate_scenario(world: World, name: str) -> Json:
    world.activate(world.library.named(name))
    return {"name": name}


@routes.add("holds.wait", f"POST {PREFIX}/holds/{{name}}/wait")
async def wait_for_hold(driver: Driver, name: str, body: Wait) -> Json:
    world = driver.world
    name = world.known_hold(name)
    if not await driver.until(lambda: world.runtime.held.get(name) or None, body.timeout):
        released = ", which is released and stops nobody" if name in world.runtime.released else ""
        problem = f"no thread came to the hold {quoted(name)}{released}, within {body.timeout:g} s"
        raise ApiError(status=408, hint=f"{problem}\n{diagnosis.explain(world)}")
    return _hold_view(world, name)


@routes.add("holds.release", f"POST {PREFIX}/holds/{{name}}/release")
def release_hold(world: World, name: str) -> Json:
    name = world.known_hold(name)
    pauses.release(world.runtime, name)
    return _hold_view(world, name)


@routes.add("holds.close", f"POST {PREFIX}/holds/{{name}}/close")
def close_hold(world: World, name: str) -> Json:
    name = world.known_hold(name)
    pauses.close(world.runtime, name)
    return _hold_view(world, name)


def _hold_view(world: World, name: str) -> Json:
    held = [thread.id for thread in world.runtime.held.get(name, ())]
    return {"name": name, "released": name in world.runtime.released, "threads": held}
