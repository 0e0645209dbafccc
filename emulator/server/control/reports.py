"""The control routes that give the inspector as one HTML file.

Each imports the inspector itself, so that a server which saves no report starts sooner.
"""

from starlette.responses import Response

from emulator.judging.judge import judge
from emulator.schema.control import FailedTest, VerdictQuery
from emulator.server.control.judging import read_fail_on
from emulator.server.web.replies import attachment
from emulator.server.web.routing import Router
from emulator.server.web.worlds import Worlds
from emulator.world.world import World

routes = Router(waits_for_functions=False)


@routes.add("report.html", "GET /_emulator/report.html")
def report_of_verdict(worlds: Worlds, world: World, query: VerdictQuery) -> Response:
    """The worlds that the verdict is about, under its text if it is a failure."""
    from emulator.server.inspector import reports

    fail_on = read_fail_on([query.fail_on])
    if query.scope == "world":
        failure = "\n".join(map(str, judge(world, fail_on).failures))
        return _download(reports.of_run(f"World {world.name}", [world], failure))
    verdict = worlds.verdict()
    failure = "" if verdict.passes(fail_on) else verdict.summary(fail_on)
    return _download(reports.of_run("The server's worlds", worlds.to_report(fail_on), failure))


@routes.add("report.of_test", "POST /_emulator/report.html")
def report_of_test(world: World, body: FailedTest) -> Response:
    """For a test runner, before it frees the world."""
    from emulator.server.inspector import reports

    html = reports.of_run(body.title, [world], body.failure)
    return _download(html, reports.file_name(body.title))


def _download(html: str, name: str = "emulator-report.html") -> Response:
    return attachment(html.encode(), name, "text/html; charset=utf-8")
