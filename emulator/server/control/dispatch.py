"""One request to the control API."""

from starlette.requests import Request
from starlette.responses import Response

from emulator.base.errors import OWN_WORDS, ApiError, ScenarioError
from emulator.base.text import nearest
from emulator.server.control import (
    all_worlds,
    bundles,
    explorations,
    inspecting,
    judging,
    playing,
    reports,
    services,
    steering,
)
from emulator.server.inspector import routes as inspector
from emulator.server.web.replies import read_body
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds, api_key

PREFIX = "/_emulator"

_GROUPS = (
    steering,
    bundles,
    inspecting,
    playing,
    services,
    all_worlds,
    judging,
    reports,
    explorations,
    inspector,
)
_router = Router()
_router.routes = [route for each in _GROUPS for route in each.routes.routes]


async def handle(request: Request, worlds: Worlds) -> Response:
    try:
        return await _call(request, worlds)
    except ScenarioError as error:
        raise ApiError(hint=str(error)) from None
    except ApiError as error:  # No part of it is the service's text here.
        message = str(error).removeprefix(OWN_WORDS).replace(f"\n{OWN_WORDS}", "; ")
        raise ApiError(status=error.status, hint=message) from None


async def _call(request: Request, worlds: Worlds) -> Response:
    if (route := _router.match(request)) is None:
        path = request.scope["path"]
        closest = nearest(path, (route.path for route in _router.routes), cutoff=0)
        raise ApiError(status=404, hint=f"{path} is no control route; the nearest is {closest}")
    body, key = await read_body(request), api_key(request.headers)
    driver = worlds.get(key)
    with driver.recording_bugs():
        return await route.call(request, body, driver, worlds=worlds, key=key)
