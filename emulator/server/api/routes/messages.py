from starlette.responses import Response

from emulator.base.wire import Json
from emulator.schema.side_calls import MessageCreate
from emulator.server.web.frames import frame
from emulator.server.web.routing import Router
from emulator.world import messages
from emulator.world.world import World

routes = Router()


@routes.add("messages.create", "POST /v1/messages")
def create(world: World, body: MessageCreate) -> Json | Response:
    message = messages.create(world, body)
    if not body.stream:
        return message
    # Unlike on a session's stream, each frame is named after its event's type.
    frames = (frame(event, event["type"]) for event in messages.as_events(message))
    return Response(b"".join(frames), media_type="text/event-stream")
