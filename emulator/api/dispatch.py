"""One request to the API. As on the service, the checks go route, key, beta, version."""

from starlette.requests import Request
from starlette.responses import Response

from emulator.api import headers
from emulator.api.routes import GROUPS, router
from emulator.base.errors import ApiError
from emulator.base.text import nearest
from emulator.web.replies import read_body, refusal
from emulator.web.routing import Route
from emulator.web.worlds import Worlds


async def handle(request: Request, worlds: Worlds, request_id: str) -> Response:
    route = _route(request)
    key = headers.authenticate(request.headers)
    try:
        headers.check(request.headers)
        body = await read_body(request)
        response = await route.call(request, body, worlds.get(key))
    except ApiError as error:
        response = refusal(error, request_id)
    if response.headers.get("content-type") != "text/event-stream":
        world = worlds.get(key).world
        response.headers.update(headers.account_headers(world, request.headers))
        response.headers.update(headers.rate_limit_headers(route.name, world))
    return response


def _route(request: Request) -> Route:
    path = request.scope["path"]
    group = path.removeprefix("/v1/").partition("/")[0]
    if group in GROUPS and (route := router(group).match(request)):
        return route
    hint = f"{request.method} {path} is not a route that the emulator serves"
    if group == "messages":
        hint += "; it has the Managed Agents API only, and no model runs"
    elif group in GROUPS:
        shape = "/".join("{id}" if "_01" in part else part for part in path.split("/"))
        paths = [route.path for route in router(group).routes]
        hint += f"; the nearest is {nearest(shape, paths, cutoff=0)}"
    else:
        hint += f"; it has {', '.join(f'/v1/{each}' for each in GROUPS)}"
    raise ApiError("Not found", status=404, hint=hint)
