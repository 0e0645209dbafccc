from emulator.base.wire import Json
from emulator.schema.dreams import DreamCreate, DreamListQuery
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()

DREAM = "/v1/dreams/{dream_id}"


@routes.add("dreams.create", "POST /v1/dreams")
def create(world: World, body: DreamCreate) -> Json:
    return world.dreams.create(body).view()


@routes.add("dreams.list", "GET /v1/dreams")
def list_dreams(world: World, query: DreamListQuery) -> Json:
    dreams = world.dreams.collection
    return dreams.page(query, keep=lambda d: not query.statuses or d.status in query.statuses)


@routes.add("dreams.retrieve", f"GET {DREAM}")
async def retrieve(driver: Driver, dream_id: str) -> Json:
    service = driver.world.dreams
    dream = service.collection.get(dream_id)
    service.note_read(dream)
    await driver.run_to_rest()
    return service.step(dream).view()


@routes.add("dreams.cancel", f"POST {DREAM}/cancel")
def cancel(world: World, dream_id: str) -> Json:
    service = world.dreams
    return service.cancel(service.collection.get(dream_id)).view()


@routes.add("dreams.archive", f"POST {DREAM}/archive")
def archive(world: World, dream_id: str) -> Json:
    dreams = world.dreams.collection
    return dreams.archive(dreams.get(dream_id)).view()
