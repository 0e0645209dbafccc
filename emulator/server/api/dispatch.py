"""One request to the API. As on the service, the checks go route, key, beta, version."""

import re

from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import Response

from emulator.base import limits
from emulator.base.errors import OWN_WORDS, ApiError
from emulator.base.ids import is_worker_key
from emulator.base.text import nearest
from emulator.server.api import faulting, headers, sign_in
from emulator.server.api.routes import GROUPS, TOP_GROUPS, group_of, router
from emulator.server.web.driver import Driver
from emulator.server.web.replies import BODY_SIZE, JOURNAL_ENTRY, read_body, refusal
from emulator.server.web.routing import Route
from emulator.server.web.worlds import Worlds, api_key
from emulator.world.diagnosis.journal import JournalEntry
from emulator.world.world import World

_MODEL_GROUPS = ("messages", "complete")


async def handle(request: Request, worlds: Worlds, request_id: str) -> Response:
    if sign_in.asks_for_token(request):
        return sign_in.grant_token()
    key, group = api_key(request.headers), group_of(request.scope["path"])
    if not key:
        _route(request, group)
        hint = "send any key, as x-api-key or as a bearer token"
        raise ApiError("Authentication failed", status=401, hint=hint)

    driver = worlds.get(worlds.inheritance.key_for(key, worlds.default_name))
    with driver.recording_bugs():
        return await _answer(request, driver, key, group, request_id)


async def _answer(
    request: Request, driver: Driver, key: str, group: str, request_id: str
) -> Response:
    world, query = driver.world, request.scope["query_string"].decode("latin-1")
    entry = world.journal.begin(request.method, request.scope["path"], query, key)
    entry.position, request.scope[JOURNAL_ENTRY] = world.clock.last_stamp, entry
    try:
        route = _route(request, group)
        entry.name, entry.session_id = route.name, request.path_params.get("session_id")
        if is_worker_key(key):
            is_bearer = not request.headers.get("x-api-key")
            world.self_hosting.authorize(key, route.name, request.path_params, is_bearer=is_bearer)
        headers.check(request.headers, group)
        body = b"" if route.multipart else await read_body(request)
        entry.keep_body(body)
        if (body or route.multipart) and world.runtime.bytes_stored >= limits.WORLD_BYTES:
            raise limits.world_is_full()

        _warn_of_duplicate(world, entry, request, body)

        async def act() -> Response:
            entry.position = world.clock.last_stamp  # Its body may have taken a while.
            response = await route.call(request, body, driver)
            entry.applied = True
            world.runtime.count_stored(request.scope.get(BODY_SIZE, 0))
            if route.name == "sessions.create":
                entry.session_id = from_json(bytes(response.body))["id"]
            return response

        if strike := await faulting.choose(driver, route.name, request, body):
            entry.fault, entry.fault_effect = strike.mishap.cause, faulting.effect_of(strike.mishap)
            if strike.mishap.fails_request:
                entry.error = f"{OWN_WORDS}the fault at {entry.fault}"
            response = await faulting.inflict(strike, driver, act, request_id)
        else:
            response = await act()
    except ApiError as error:
        response, entry.error, entry.fault = refusal(error, request_id), str(error), None
        if not entry.name and group in _MODEL_GROUPS:  # Applications often swallow these errors.
            problem = f"{request.method} {entry.path} is not emulated, so it got a {error.status}"
            world.findings.warn("not_emulated", problem)
    entry.status = response.status_code or None  # A dropped connection has none.
    entry.is_answered = True
    world.setup.observer.request(entry)
    driver.wake_waiters()
    if response.media_type != "text/event-stream":
        response.headers.update(headers.account_headers(world, request.headers))
        response.headers.update(headers.rate_limit_headers(entry.name, world))
    return response


def _warn_of_duplicate(world: World, entry: JournalEntry, request: Request, body: bytes) -> None:
    if entry.name != "sessions.events.send":
        return
    retries = request.headers.get("x-stainless-retry-count", "0")
    if not re.fullmatch("[1-9][0-9]?", retries):
        return
    starts_turn = b'"user.message"' in body or b'"user.define_outcome"' in body
    if starts_turn and world.journal.was_applied_before(entry, int(retries)):
        world.findings.warn(
            "duplicate_message",
            f"the SDK retried a send that had taken effect ({entry.path}), so the agent gets the "
            "message twice, or the client an error for a message that arrived; "
            "send with max_retries=0 (in TypeScript, maxRetries: 0), and look in the history "
            "before sending again",
        )


def _route(request: Request, group: str) -> Route:
    path = request.scope["path"]
    if platform := _platform_with_its_own_api(request):
        hint = (
            f"{platform}'s variant of the API is not emulated; build the client as Anthropic, "
            "AnthropicAWS or AnthropicGoogleCloud"
        )
        raise ApiError("Not found", status=404, hint=hint)
    if group in GROUPS and (route := router(group).match(request)):
        return route
    hint = f"{request.method} {path} is not a route that the emulator serves"
    if group == "messages":
        hint += "; of the Messages API it has only POST /v1/messages, with scripted text"
    elif group in GROUPS:
        shape = "/".join("{id}" if "_01" in part else part for part in path.split("/"))
        paths = [route.path for route in router(group).routes]
        hint += f"; the nearest is {nearest(shape, paths, cutoff=0)}"
    else:
        hint += f"; it has {', '.join(f'/v1/{each}' for each in TOP_GROUPS)}"
    raise ApiError("Not found", status=404, hint=hint)


def _platform_with_its_own_api(request: Request) -> str | None:
    """Bedrock's agents and sessions have the service's paths, but other fields."""
    path, client = request.scope["path"], request.headers.get("user-agent", "")
    if "AnthropicBedrock/" in client or path.startswith("/model/"):
        return "Bedrock"
    return "Vertex AI" if "/publishers/anthropic/" in path else None
