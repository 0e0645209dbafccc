"""The control routes that only look. None of them counts as watching a thread."""

from collections.abc import Sequence
from typing import get_args

from starlette.responses import PlainTextResponse, Response

from emulator.base.errors import ApiError
from emulator.base.text import nearest, quoted
from emulator.base.wire import Json
from emulator.schema.control import (
    EventSelector,
    EventWait,
    RequestSelector,
    SessionSelector,
    ThreadSelector,
    TypeSelector,
)
from emulator.schema.events import EventType
from emulator.schema.route_names import ROUTE_NAMES
from emulator.server.control import selection
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world import report
from emulator.world.world import World

routes = Router()


@routes.add("health", "GET /_emulator/health")
def health() -> Json:
    return {"status": "ok"}


@routes.add("diagnosis", "GET /_emulator/diagnosis")
def diagnose(world: World) -> Json:
    return report.diagnose(world)


@routes.add("report", "GET /_emulator/report")
def text_report(world: World) -> Response:
    return PlainTextResponse(
        report.with_timelines(world), headers={"x-content-type-options": "nosniff"}
    )


@routes.add("wait", "POST /_emulator/wait")
async def wait_for_event(driver: Driver, body: EventWait) -> Json:
    world = driver.world

    def found() -> list[Json]:
        thread = selection.find_thread(world, body.thread, body.session)
        return [e.data for e in thread.log.history if e.type == body.type] if thread else []

    # A scenario error alone decides nothing: the client may send again, and a new turn succeed.
    def is_over() -> bool:
        return selection.is_over(world, body.thread, body.session)

    reason = await driver.wait(
        lambda: len(found()) >= body.count or is_over(), body.timeout, body.session
    )
    if len(so_far := found()) >= body.count:
        return so_far[body.count - 1]
    if is_over() and not driver.closed:
        reason = "the thread has terminated"
    problem = (
        f"expected {body.count} {quoted(body.type)} on {quoted(body.thread or 'primary')}, "
        f"and found {len(so_far)} ({reason})"
    )
    if (meant := nearest(body.type, get_args(EventType))) and meant != body.type:
        problem += f"; did you mean {quoted(meant)}?"
    raise driver.wait_failed(problem, body.session)


@routes.add("events", "GET /_emulator/events")
def events(world: World, query: EventSelector) -> Json:
    if not (query.thread or query.session or world.sessions.played()):
        return {"data": []}
    history = selection.thread(world, query.thread, query.session).log.history
    found = [event.data for event in history if query.type in (None, event.type)]
    return _listing(found, query.type, get_args(EventType))


@routes.add("sent", "GET /_emulator/sent")
def sent(world: World, query: TypeSelector) -> Json:
    events = (each for each in world.runtime.sent if query.type in (None, each.type))
    found = [each.model_dump(exclude_unset=True) for each in events]
    return _listing(found, query.type, get_args(EventType))


@routes.add("threads", "GET /_emulator/threads")
def threads(world: World, query: ThreadSelector) -> Json:
    if query.thread:
        found = [selection.thread(world, query.thread, query.session)]
    else:
        found = [
            t for each in selection.sessions(world, query.session) for t in each.threads.values()
        ]
    return {"data": [report.thread_state(thread) for thread in found]}


@routes.add("files", "GET /_emulator/files")
def files(world: World, query: SessionSelector) -> Json:
    if not (query.session or world.sessions.played()):
        return {"data": []}
    texts = selection.thread(world, None, query.session).session.files.texts
    return {"data": [{"path": path, "content": texts[path]} for path in sorted(texts)]}


@routes.add("requests", "GET /_emulator/requests")
def requests(world: World, query: RequestSelector) -> Json:
    found = [each.view() for each in world.journal.entries if query.name in (None, each.name)]
    return _listing(found, query.name, ROUTE_NAMES)


def _listing(found: list[Json], wanted: str | None, known: Sequence[str]) -> Json:
    """An assertion that there is no such thing would otherwise pass on a misspelling."""
    if wanted and not found and wanted not in known and (meant := nearest(wanted, known, 0.8)):
        raise ApiError(hint=f"nothing is named {quoted(wanted)}; did you mean {quoted(meant)}?")
    return {"data": found}
