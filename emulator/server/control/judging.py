"""The control routes that say whether a test, or a whole job, has failed."""

from starlette.responses import PlainTextResponse, Response

from emulator.base.errors import OWN_WORDS, ApiError
from emulator.base.wire import Json
from emulator.judging.judge import judge, warning_codes
from emulator.judging.verdict import PASSED
from emulator.schema.control import VERDICT_FAILED, FailOn, VerdictQuery
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.diagnosis.findings import Finding

routes = Router()


@routes.add("judgement", "POST /_emulator/judgement")
async def give_judgement(driver: Driver, body: FailOn) -> Json:
    """For a test runner, at the end of a test."""
    fail_on = read_fail_on(body.fail_on)
    await driver.play_pending_turns()
    judgement = judge(driver.world, fail_on)
    driver.note_judged()
    return {
        "failures": [each.view() for each in judgement.failures],
        "warnings": [each.view() for each in judgement.warnings],
    }


@routes.add("verdict", "GET /_emulator/verdict")
async def give_verdict(worlds: Worlds, driver: Driver, query: VerdictQuery) -> Response:
    """In text even when it fails, since its reader is someone who looks at the log of a job."""
    fail_on = read_fail_on([query.fail_on])
    if query.scope == "server":
        for each in list(worlds.live.values()):
            await each.play_pending_turns()
        verdict = worlds.verdict()
        passes, text = verdict.passes(fail_on), verdict.text(fail_on)
    else:
        await driver.play_pending_turns()
        # A client that shares one key resets the world between its tests, and asks after each.
        earlier = driver.world.findings.before_reset
        failures = [f for f in judge(driver.world, fail_on).failures if not _is_among(f, earlier)]
        lines = [str(each) for each in failures] or [PASSED]
        passes, text = not failures, "\n".join(OWN_WORDS + line for line in lines)
    status = 200 if passes else VERDICT_FAILED
    return PlainTextResponse(f"{text}\n", status, {"x-content-type-options": "nosniff"})


def _is_among(finding: Finding, findings: list[Finding]) -> bool:
    """The same mistake may have been made again since."""
    return any(finding is each for each in findings)


def read_fail_on(words: list[str]) -> frozenset[str]:
    try:
        return warning_codes(words)
    except ValueError as error:
        raise ApiError(hint=f"fail_on: {error}") from None
