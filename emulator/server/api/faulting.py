"""What a fault does to a request."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.scenario.faults import Fault
from emulator.schema.events import EventSend
from emulator.schema.parsing import parse_body
from emulator.schema.sessions import SessionCreate
from emulator.server.web.driver import Driver
from emulator.server.web.replies import hang_up, refusal
from emulator.world.faults import Envelope, Parked, RequestArrives
from emulator.world.sessions.records import SessionRecord

_LONGEST_PARKING = 60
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
    fault: Fault
    record: SessionRecord | None
    is_over: Callable[[], bool]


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
    while isinstance(fault := choices.ask(arrives), Parked) and not driver.closed:
        await driver.run_to_rest()
        await driver.until(partial(_has_ended, fault), _LONGEST_PARKING)
    if not isinstance(fault, Fault):
        return None
    if fault.until and record:
        world.watchdog.note_read(record)  # Retrying through an outage is polling.
    return Strike(fault, record, world.faults.ending(fault, session))


def effect_of(fault: Fault) -> str:
    """What the status of the reply does not show, in words."""
    effects = []
    if fault.delay:
        effects.append(f"delayed the reply by {fault.delay:g} s")
    elif fault.until and not fault.fails_request:
        effects.append(f"kept the reply back for the hold {quoted(fault.until)}")
    if fault.drop:
        effects.append("dropped the connection")
    return ", then ".join(effects)


def read_timeout(headers: Headers) -> float | None:
    """The seconds for which the client will wait for the next byte. The Python SDK says so."""
    declared = headers.get("x-stainless-read-timeout", "")
    return float(declared) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", declared) else None


def _envelope(request: Request, body: bytes) -> Envelope:
    return Envelope(
        request.scope["path"],
        dict(request.query_params),
        body,
        request.path_params.get("thread_id"),
        is_write=request.method != "GET",
        is_retry=request.headers.get("x-stainless-retry-count", "0") != "0",
        read_timeout=read_timeout(request.headers),
    )


def _has_ended(parked: Parked) -> bool | None:
    return parked.is_over() or None


async def inflict(
    strike: Strike, driver: Driver, act: Callable[[], Awaitable[Response]], request_id: str
) -> Response:
    fault = strike.fault
    await driver.run_to_rest()  # Time passes even for a request that is never acted on.
    response = await act() if fault.applied or not fault.fails_request else None
    stuck = await _linger(strike, driver)
    if response is not None and not (fault.fails_request or stuck):
        return response
    if discard := getattr(response, "discard", None):  # A stream that nobody will now read.
        discard()
    if stuck:
        raise stuck
    if fault.status is None:
        return _Dropped(status_code=0)

    fallback = "Internal server error" if fault.status >= 500 else "Request failed"
    message = fault.message or _MESSAGES.get(fault.status, fallback)
    response = refusal(ApiError(message, status=fault.status), request_id)
    del response.headers["x-should-retry"]  # Here the SDK is to decide, as it would in earnest.
    if (seconds := fault.retry_after) is not None or fault.status == 429:
        seconds = 1 if seconds is None else seconds
        response.headers["retry-after"] = f"{seconds:g}"
        response.headers["retry-after-ms"] = str(max(1, round(seconds * 1000)))
    return response


async def _linger(strike: Strike, driver: Driver) -> ApiError | None:
    """Hold the reply back, for `delay` or else for `until`. The result is a hang's diagnosis."""
    world, fault, record = driver.world, strike.fault, strike.record
    if fault.delay:
        elapsed: list[bool] = []
        world.clock.after(fault.delay, lambda: elapsed.append(True))
        await driver.run_to_rest()
        await driver.until(lambda: elapsed or None, fault.delay + 1)
    elif not fault.fails_request:
        settings = record.settings if record else world.library.settings(world.library.preferred)
        patience = settings.timing.stuck_after
        while not await driver.until(lambda: strike.is_over() or None, patience or 60):
            if driver.closed:
                break
            if patience and not world.setup.observer.is_debugging():
                return world.watchdog.give_up_on_reply(patience, record)
    return None
