"""The control routes that say whether a test, or a whole job, has failed."""

from starlette.responses import PlainTextResponse, Response

from emulator.base.errors import OWN_WORDS, ApiError
from emulator.base.wire import Json
from emulator.judging.judge import judge, warning_codes
from emulator.judging.verdict import PASSED
from emulator.schema.control import VERDICT_FAILED, FailOn, VerdictQuery
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

routes = Router()


@routes.add("judgement", "POST /_emulator/judgement")
def give_judgement(world: World, body: FailOn) -> Json:
    """For a test runner, at the end of a test."""
    judgement = judge(world, read_fail_on(body.fail_on))
    return {
        "failures": [each.view() for each in judgement.failures],
        "warnings": [each.view() for each in judgement.warnings],
    }


@routes.add("verdict", "GET /_emulator/verdict")
def give_verdict(worlds: Worlds, world: World, query: VerdictQuery) -> Response:
    """In text even when it fails, since its reader is someone who looks at the log of a job."""
    fail_on = read_fail_on([query.fail_on])
    if query.scope == "server":
        verdict = worlds.verdict()
        passes, text = verdict.passes(fail_on), verdict.text(fail_on)
    else:
        failures = judge(world, fail_on).failures
        lines = [str(each) for each in failures] or [PASSED]
        passes, text = not failures, "\n".join(OWN_WORDS + line for line in lines)
    status = 200 if passes else VERDICT_FAILED
    return PlainTextResponse(f"{text}\n", status, {"x-content-type-options": "nosniff"})


def read_fail_on(words: list[str]) -> frozenset[str]:
    try:
        return warning_codes(words)
    except ValueError as error:
        raise ApiError(hint=f"fail_on: {error}") from None
