from starlette.requests import Request

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources.work import WorkQueue
from emulator.schema.work import HeartbeatQuery, PollQuery, WorkListQuery, WorkStop, WorkUpdate
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()

QUEUE = "/v1/environments/{environment_id}/work"
WORK = QUEUE + "/{work_id}"


@routes.add("environments.work.poll", f"GET {QUEUE}/poll")
async def poll(
    driver: Driver, request: Request, environment_id: str, query: PollQuery
) -> Json | None:
    if (reclaim := query.reclaim_older_than_ms) < 1:
        raise ApiError("reclaim_older_than_ms: Input should be greater than or equal to 1")
    queue = driver.world.self_hosting.queue(environment_id, status_if_cloud=400)
    if worker_id := request.headers.get("anthropic-worker-id"):
        queue.note_worker(worker_id)
    if query.block_ms:
        await driver.until(lambda: queue.next_offer(reclaim), query.block_ms / 1000)
        await driver.run_to_rest()
    if (work := queue.poll(reclaim)) is None:
        return None  # A 200 with the body `null` is the only empty answer that SDKs understand.
    return work.view() | {"secret": driver.world.self_hosting.secret(work)}


@routes.add("environments.work.stats", f"GET {QUEUE}/stats")
def stats(world: World, environment_id: str) -> Json:
    return _queue(world, environment_id).stats()


@routes.add("environments.work.list", f"GET {QUEUE}")
def list_work(world: World, environment_id: str, query: WorkListQuery) -> Json:
    return _queue(world, environment_id).page(query)


@routes.add("environments.work.retrieve", f"GET {WORK}")
def retrieve(world: World, environment_id: str, work_id: str) -> Json:
    return _queue(world, environment_id).get(work_id).view()


@routes.add("environments.work.update", f"POST {WORK}")
def update(world: World, environment_id: str, work_id: str, body: WorkUpdate) -> Json:
    queue = _queue(world, environment_id)
    return queue.update(queue.get(work_id), body.metadata).view()


@routes.add("environments.work.ack", f"POST {WORK}/ack")
def ack(world: World, environment_id: str, work_id: str) -> Json:
    queue = _queue(world, environment_id)
    return queue.ack(queue.get(work_id)).view()


@routes.add("environments.work.heartbeat", f"POST {WORK}/heartbeat")
def heartbeat(world: World, environment_id: str, work_id: str, query: HeartbeatQuery) -> Json:
    queue = _queue(world, environment_id)
    return queue.heartbeat(queue.get(work_id), query)


@routes.add("environments.work.stop", f"POST {WORK}/stop")
def stop(world: World, environment_id: str, work_id: str, body: WorkStop) -> Json:
    queue = _queue(world, environment_id)
    return queue.stop(queue.get(work_id), force=body.force).view()


def _queue(world: World, environment_id: str) -> WorkQueue:
    return world.self_hosting.queue(environment_id)
