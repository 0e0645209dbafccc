"""What a fault does to a request."""

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.engine import stopping
from emulator.engine.features.patience import Patience
from emulator.schema.events import EventSend
from emulator.schema.parsing import parse_body
from emulator.schema.sessions import SessionCreate
from emulator.server.web.driver import Driver
from emulator.server.web.replies import hang_up, refusal
from emulator.world.faults import ChildEnds, Envelope, Mishap, Parked, RequestArrives
from emulator.world.sessions.records import SessionRecord

_LONGEST_PARKING = 60
_BODY_TIMEOUT_OF_NODE = 300
_TIMEOUT_HEADERS = ("x-stainless-read-timeout", "x-stainless-timeout")
_MESSAGES = {
    400: "Invalid request",
    401: "Authentication failed",
    403: "Permission denied",
    404: "Not found",
    429: "Rate limited",
    529: "Overloaded",
}


class _Dropped(Response):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A browser silently repeats a request that got no head, so the page's would act twice.
        if "x-emulator-inspector" in Headers(scope=scope):
            await send({"type": "http.response.start", "status": 502, "headers": []})
        hang_up(scope)
        while (await receive())["type"] != "http.disconnect":
            pass


@dataclass(frozen=True)
class Strike:
    mishap: Mishap
    record: SessionRecord | None


async def choose(driver: Driver, route: str, request: Request, body: bytes) -> Strike | None:
    world = driver.world
    session_id = request.path_params.get("session_id")
    record = world.sessions.find(session_id or "")
    chooser = world.sessions.chooser
    if route == "sessions.events.send" and record and chooser.depends_on_message(record):
        # The scenario that a first message chooses may have a fault for that very request.
        world.choose_by_message(record, parse_body(EventSend, body).events)
    choices = world.choices_at(session_id)
    if route == "sessions.create" and (
        choices.has_policy_for(RequestArrives) or world.library.may_arm
    ):
        loaded = chooser.scenario_for(parse_body(SessionCreate, body))
        choices = world.sessions.choices_for(loaded.scenario, world.library.settings(loaded))
    session = record.session if record else None
    if not choices.has_policy_for(RequestArrives):
        return None
    arrives = RequestArrives(route, session, _envelope(request, body))
    if record and arrives.envelope.is_write:  # A read may be a worker's, which finds any session.
        world.sessions.note_orphan(record, is_orphan=False)
    while isinstance(answer := choices.ask(arrives), Parked) and not driver.closed:
        await driver.run_to_rest()
        await driver.until(partial(_has_ended, answer), _LONGEST_PARKING)
    if isinstance(answer, ChildEnds):
        stopping.fail_at_once(answer.child)
    if not isinstance(answer, Mishap):
        return None
    if answer.hold and record:
        world.watchdog.note_read(record)  # Retrying through an outage is polling.
    elif answer.fails_request and session and route.endswith("events.list"):
        # No warning should tell the client to list what it has just tried to.
        thread = session.threads.get(arrives.envelope.thread_id or "", session.primary)
        session.feature(Patience).note_listed(thread)
    return Strike(answer, record)


def effect_of(mishap: Mishap) -> str:
    """What the status of the reply does not show, in words."""
    effects = []
    if mishap.delay:
        effects.append(f"delayed the reply by {mishap.delay:g} s")
    elif mishap.hold and not mishap.fails_request:
        effects.append(f"kept the reply back for the hold {quoted(mishap.hold)}")
    if mishap.drop:
        effects.append("dropped the connection")
    return ", then ".join(effects)


def read_timeout(headers: Headers) -> float | None:
    """The seconds for which a client will wait on a silent stream, as far as its headers tell."""
    if (declared := _seconds(headers, "x-stainless-read-timeout")) is not None:
        return declared
    # The Python SDK leaves that header out only if it has been given no timeout at all.
    if headers.get("x-stainless-lang") == "python" and "x-stainless-retry-count" in headers:
        return math.inf
    return _BODY_TIMEOUT_OF_NODE if headers.get("x-stainless-runtime") == "node" else None


def _seconds(headers: Headers, name: str) -> float | None:
    declared = headers.get(name, "")
    return float(declared) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", declared) else None


def _envelope(request: Request, body: bytes) -> Envelope:
    timeouts = (_seconds(request.headers, name) for name in _TIMEOUT_HEADERS)
    return Envelope(
        request.scope["path"],
        dict(request.query_params),
        body,
        request.path_params.get("thread_id"),
        is_write=request.method != "GET",
        is_retry=request.headers.get("x-stainless-retry-count", "0") != "0",
        timeout=min((each for each in timeouts if each is not None), default=None),
    )


def _has_ended(parked: Parked) -> bool | None:
    return parked.is_over() or None


async def inflict(
    strike: Strike, driver: Driver, act: Callable[[], Awaitable[Response]], request_id: str
) -> Response:
    mishap = strike.mishap
    await driver.run_to_rest()  # Time passes even for a request that is never acted on.
    response = await act() if mishap.applied or not mishap.fails_request else None
    if response and mishap.leaves_orphan:
        sessions = driver.world.sessions
        sessions.note_orphan(sessions.get(from_json(bytes(response.body))["id"]), is_orphan=True)
    stuck = await _linger(strike, driver)
    if response is not None and not (mishap.fails_request or stuck):
        return response
    if discard := getattr(response, "discard", None):  # A stream that nobody will now read.
        discard()
    if stuck:
        raise stuck
    if mishap.status is None:
        return _Dropped(status_code=0)

    fallback = "Internal server error" if mishap.status >= 500 else "Request failed"
    message = mishap.message or _MESSAGES.get(mishap.status, fallback)
    response = refusal(ApiError(message, status=mishap.status), request_id)
    del response.headers["x-should-retry"]  # Here the SDK is to decide, as it would in earnest.
    if (seconds := mishap.retry_after) is not None or mishap.status == 429:
        seconds = 1 if seconds is None else seconds
        response.headers["retry-after"] = f"{seconds:g}"
        response.headers["retry-after-ms"] = str(max(1, round(seconds * 1000)))
    return response


async def _linger(strike: Strike, driver: Driver) -> ApiError | None:
    """Hold the reply back, for its delay or else for its hold. The result is a hang's diagnosis."""
    world, mishap, record = driver.world, strike.mishap, strike.record
    if mishap.delay:
        elapsed: list[bool] = []
        world.clock.after(mishap.delay, lambda: elapsed.append(True))
        await driver.run_to_rest()
        await driver.until(lambda: elapsed or None, mishap.delay + 1)
    elif not mishap.fails_request:
        settings = record.settings if record else world.library.settings(world.library.preferred)
        patience = settings.timing.stuck_after
        while not await driver.until(lambda: mishap.is_over() or None, patience or 60):
            if driver.closed:
                break
            if patience and not world.watchdog.is_excused:
                return world.watchdog.give_up_on_reply(patience, record)
    return None
