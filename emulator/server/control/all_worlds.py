"""The control routes that concern the whole server, whichever key calls them."""

from starlette.responses import PlainTextResponse, Response

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.schema.control import VERDICT_FAILED, VerdictQuery
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.verdict import Verdict, warning_codes
from emulator.world.world import World

routes = Router()


@routes.add("worlds.list", "GET /_emulator/worlds")
def list_worlds(worlds: Worlds) -> Json:
    return {"data": worlds.listed()}


@routes.add("verdict", "GET /_emulator/verdict")
def give_verdict(worlds: Worlds, world: World, query: VerdictQuery) -> Response:
    """In text even when it fails, since its reader is someone who looks at the log of a job."""
    try:
        fail_on = warning_codes([query.fail_on])
    except ValueError as error:
        raise ApiError(hint=f"fail_on: {error}") from None
    if query.scope == "server":
        verdict = worlds.verdict()
        text = verdict.text(fail_on)
    else:  # A test runner asks for the world's report by itself, on any failure.
        verdict = Verdict().including([world])
        text = verdict.summary(fail_on)
    status = 200 if verdict.passes(fail_on) else VERDICT_FAILED
    return PlainTextResponse(f"{text}\n", status, {"x-content-type-options": "nosniff"})
