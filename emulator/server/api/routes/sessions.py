from starlette.responses import Response

from emulator.base.wire import Json
from emulator.engine import stopping
from emulator.engine.features.patience import Patience
from emulator.engine.state import Thread
from emulator.engine.views import thread_view
from emulator.schema.events import EventListQuery, EventSend, StreamQuery, ThreadEventListQuery
from emulator.schema.sessions import SessionCreate, SessionListQuery, SessionUpdate, ThreadListQuery
from emulator.server.api.streams import EventStream
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

routes = Router()

SESSION = "/v1/sessions/{session_id}"
THREAD = SESSION + "/threads/{thread_id}"


@routes.add("sessions.retrieve", f"GET {SESSION}")
async def retrieve(driver: Driver, session_id: str) -> Json:
    record = driver.world.sessions.get(session_id)
    await _read(driver, record, record.session.primary)
    return record.read()


@routes.add("sessions.create", "POST /v1/sessions")
def create(world: World, body: SessionCreate) -> Json:
    return world.sessions.create(body).view()


@routes.add("sessions.list", "GET /v1/sessions")
def list_sessions(world: World, query: SessionListQuery) -> Json:
    return world.sessions.filtered_page(query)


@routes.add("sessions.update", f"POST {SESSION}")
def update(world: World, session_id: str, body: SessionUpdate) -> Json:
    return world.sessions.update(world.sessions.get(session_id), body).view()


@routes.add("sessions.archive", f"POST {SESSION}/archive")
def archive(world: World, session_id: str) -> Json:
    return world.sessions.archive(world.sessions.get(session_id)).view()


@routes.add("sessions.delete", f"DELETE {SESSION}")
def delete(world: World, session_id: str) -> Json:
    world.sessions.delete(world.sessions.get(session_id))
    return {"id": session_id, "type": "session_deleted"}


@routes.add("sessions.events.send", f"POST {SESSION}/events")
def send(world: World, session_id: str, body: EventSend) -> Json:
    return {"data": world.send(world.sessions.get(session_id), body.events)}


@routes.add("sessions.events.list", f"GET {SESSION}/events")
async def list_events(driver: Driver, session_id: str, query: EventListQuery) -> Json:
    record = driver.world.sessions.get(session_id)
    await _read(driver, record, primary := record.session.primary)
    return record.page_of_events(primary, query, query.order, query.types, of_session=True)


@routes.add("sessions.events.stream", f"GET {SESSION}/events/stream")
def stream(world: World, session_id: str, query: StreamQuery) -> Response:
    record = world.sessions.get(session_id)
    return EventStream(world, record, record.session.primary, query)


@routes.add("sessions.threads.list", f"GET {SESSION}/threads")
def list_threads(world: World, session_id: str, query: ThreadListQuery) -> Json:
    record = world.sessions.get(session_id)
    world.watchdog.note_read(record)
    return record.page_of_threads(query)


@routes.add("sessions.threads.retrieve", f"GET {THREAD}")
def retrieve_thread(world: World, session_id: str, thread_id: str) -> Json:
    record = world.sessions.get(session_id)
    thread = record.thread(thread_id)
    world.watchdog.note_read(record)
    return thread_view(thread)


@routes.add("sessions.threads.archive", f"POST {THREAD}/archive")
def archive_thread(world: World, session_id: str, thread_id: str) -> Json:
    thread = world.sessions.get(session_id).thread(thread_id)
    stopping.archive_thread(thread)
    return thread_view(thread)


@routes.add("sessions.threads.events.list", f"GET {THREAD}/events")
async def list_thread_events(
    driver: Driver, session_id: str, thread_id: str, query: ThreadEventListQuery
) -> Json:
    record = driver.world.sessions.get(session_id)
    await _read(driver, record, thread := record.thread(thread_id))
    return record.page_of_events(thread, query)


@routes.add("sessions.threads.events.stream", f"GET {THREAD}/stream")
def stream_thread(world: World, session_id: str, thread_id: str, query: StreamQuery) -> Response:
    record = world.sessions.get(session_id)
    return EventStream(world, record, record.thread(thread_id), query)


async def _read(driver: Driver, record: SessionRecord, thread: Thread) -> None:
    """A read may be what starts a patient thread, whose turn then runs before the reply."""
    driver.world.watchdog.note_read(record)
    record.session.feature(Patience).note_read(thread)
    if driver.world.runtime.busy:
        await driver.run_to_rest()
