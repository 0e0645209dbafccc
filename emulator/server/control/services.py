"""The control routes for what the service leaves to its Console: webhooks and environment keys."""

from emulator.base.errors import ApiError
from emulator.base.webhooks import DEFAULT_SECRET, Receiver
from emulator.base.wire import Json
from emulator.schema.control import TypeSelector, Wait, WebhookCreate, WebhookSend
from emulator.server.web.driver import Driver
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()


@routes.add("webhooks.register", "POST /_emulator/webhooks")
def register_webhook(world: World, body: WebhookCreate) -> Json:
    try:
        receiver = Receiver(body.url, body.secret or DEFAULT_SECRET)
    except ValueError as error:
        raise ApiError(hint=str(error)) from None
    world.webhooks.register(receiver)
    return {"secret": receiver.secret, "url": receiver.url}


@routes.add("webhooks.list", "GET /_emulator/webhooks")
def list_webhooks(world: World, query: TypeSelector) -> Json:
    return {"data": world.webhooks.listed(query.type)}


@routes.add("webhooks.wait", "POST /_emulator/webhooks/wait")
async def wait_for_webhooks(driver: Driver, body: Wait) -> Json:
    webhooks = driver.world.webhooks
    return {"at_rest": bool(await driver.until(lambda: webhooks.at_rest or None, body.timeout))}


@routes.add("webhooks.send", "POST /_emulator/webhooks/send")
def send_webhook(world: World, body: WebhookSend) -> Json:
    """For the types that no request causes, such as `agent.deleted`."""
    other_ids = body.model_dump(exclude={"type", "id"}, exclude_none=True)
    world.webhooks.check(body.type)
    world.webhooks.send(body.type, body.id, **other_ids)
    return {}


@routes.add("environments.key", "POST /_emulator/environments/{environment_id}/key")
def environment_key(world: World, environment_id: str) -> Json:
    return {"key": world.self_hosting.environment_key(environment_id)}
