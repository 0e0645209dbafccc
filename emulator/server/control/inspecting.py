"""The control routes that only look. None of them counts as watching a thread."""

from collections.abc import Sequence

from starlette.responses import PlainTextResponse, Response

from emulator.base.ids import is_well_formed
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.judging import report, timeline
from emulator.schema.control import (
    EventSelector,
    EventWait,
    RequestSelector,
    RequestWait,
    SentSelector,
    SessionSelector,
    ThreadSelector,
    TimelineQuery,
)
from emulator.schema.route_names import ROUTE_NAMES
from emulator.server.control import selection, spelling
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.diagnosis.journal import JournalEntry
from emulator.world.world import World

routes = Router()


@routes.add("health", "GET /_emulator/health")
def health() -> Json:
    return {"status": "ok"}


@routes.add("diagnosis", "GET /_emulator/diagnosis")
def diagnose(world: World, query: SessionSelector) -> Json:
    selection.check(world, query.session)
    return report.diagnose(world, query.session)


@routes.add("report", "GET /_emulator/report")
def text_report(world: World, query: SessionSelector) -> Response:
    selection.check(world, query.session)
    return PlainTextResponse(
        report.with_timelines(world, query.session), headers={"x-content-type-options": "nosniff"}
    )


@routes.add("wait", "POST /_emulator/wait")
async def wait_for_event(driver: Driver, body: EventWait) -> Json:
    world = driver.world
    spelling.check_awaited_type(world, body.type)
    if not is_well_formed("sesn", body.session or ""):  # A seeded id can be known in advance.
        selection.check(world, body.session)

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
    raise driver.wait_failed(problem, body.session)


@routes.add("events", "GET /_emulator/events")
def events(world: World, query: EventSelector) -> Json:
    if not (query.thread or query.session or world.sessions.played()):
        return {"data": []}
    history = selection.thread(world, query.thread, query.session).log.history
    found = [event.data for event in history if query.type in (None, event.type)]
    return _listing(found, query.type, spelling.EVENT_TYPES)


@routes.add("sent", "GET /_emulator/sent")
def sent(world: World, query: SentSelector) -> Json:
    selection.check(world, query.session)
    selected = world.select(query.session)
    found = [
        event.model_dump(exclude_unset=True)
        for session_id, event in world.sessions.sent
        if selected.has(session_id) and query.type in (None, event.type)
    ]
    return _listing(found, query.type, spelling.EVENT_TYPES)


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
    selection.check(world, query.session)
    found = [each.view() for each in _requests(world, query.name, query.session)]
    return _listing(found, query.name, ROUTE_NAMES)


@routes.add("requests.wait", "POST /_emulator/requests/wait")
async def wait_for_request(driver: Driver, body: RequestWait) -> Json:
    world = driver.world
    spelling.check_awaited_route(body.name)
    selection.check(world, body.session)

    def found() -> list[JournalEntry]:
        return [each for each in _requests(world, body.name, body.session) if each.is_handled]

    reason = await driver.wait(lambda: len(found()) >= body.count, body.timeout, body.session)
    if len(so_far := found()) >= body.count:
        return so_far[body.count - 1].view()
    problem = f"expected {body.count} {quoted(body.name)}, and found {len(so_far)} ({reason})"
    raise driver.wait_failed(problem, body.session)


@routes.add("timeline", "GET /_emulator/timeline")
def show_timeline(world: World, query: TimelineQuery) -> Json:
    selection.check(world, query.session)
    rows = timeline.timeline(world, query.session)
    return {"data": timeline.normalized(rows) if query.normalized else rows}


def _requests(world: World, name: str | None, session: str | None) -> list[JournalEntry]:
    entries = world.select(session).requests(world.journal.entries)
    return [each for each in entries if name in (None, each.name)]


def _listing(found: list[Json], wanted: str | None, known: Sequence[str]) -> Json:
    if wanted and not found:
        spelling.check_found_none(wanted, known)
    return {"data": found}
