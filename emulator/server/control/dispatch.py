"""One request to the control API."""

from collections.abc import Iterator
from importlib import import_module

from starlette.requests import Request
from starlette.responses import Response

from emulator.base.errors import OWN_WORDS, ApiError, ScenarioError
from emulator.base.text import nearest
from emulator.server.web.replies import read_body
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds, api_key

PREFIX = "/_emulator"

# No path is in two groups.
_GROUPS = (
    "control.inspecting",
    "control.steering",
    "control.bundles",
    "control.judging",
    "control.playing",
    "control.services",
    "control.all_worlds",
    "control.reports",
    "inspector.routes",
    "control.explorations",
)


def routers() -> Iterator[Router]:
    """A group is imported once a request gets past those before it, so the most used are first."""
    return (import_module(f"emulator.server.{group}").routes for group in _GROUPS)


async def handle(request: Request, worlds: Worlds) -> Response:
    try:
        return await _call(request, worlds)
    except ScenarioError as error:
        raise ApiError(hint=str(error)) from None
    except ApiError as error:  # No part of it is the service's text here.
        message = str(error).removeprefix(OWN_WORDS).replace(f"\n{OWN_WORDS}", "; ")
        raise ApiError(status=error.status, hint=message) from None


async def _call(request: Request, worlds: Worlds) -> Response:
    matches = (router.match(request) for router in routers())
    if (route := next(filter(None, matches), None)) is None:
        path, paths = request.scope["path"], (r.path for each in routers() for r in each.routes)
        closest = nearest(path, paths, cutoff=0)
        raise ApiError(status=404, hint=f"{path} is no control route; the nearest is {closest}")
    body, key = await read_body(request), api_key(request.headers)
    driver = worlds.get(key)
    with driver.recording_bugs():
        return await route.call(request, body, driver, worlds=worlds, key=key)
