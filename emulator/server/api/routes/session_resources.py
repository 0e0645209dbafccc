from emulator.base.wire import Json
from emulator.schema.session_resources import FileResource, ResourceListQuery, ResourceUpdate
from emulator.server.web.routing import Router
from emulator.world.sessions.sandbox import Sandbox
from emulator.world.world import World

routes = Router()

RESOURCES = "/v1/sessions/{session_id}/resources"
RESOURCE = RESOURCES + "/{resource_id}"


@routes.add("sessions.resources.add", f"POST {RESOURCES}")
def add(world: World, session_id: str, body: FileResource) -> Json:
    return _modifiable(world, session_id).add_file(body).view()


@routes.add("sessions.resources.list", f"GET {RESOURCES}")
def list_resources(world: World, session_id: str, query: ResourceListQuery) -> Json:
    return world.sessions.get(session_id).sandbox.resources.page(query)


@routes.add("sessions.resources.retrieve", f"GET {RESOURCE}")
def retrieve(world: World, session_id: str, resource_id: str) -> Json:
    return world.sessions.get(session_id).sandbox.resources.get(resource_id).view()


@routes.add("sessions.resources.update", f"POST {RESOURCE}")
def update(world: World, session_id: str, resource_id: str, body: ResourceUpdate) -> Json:
    resources = _modifiable(world, session_id).resources
    return resources.rotate_token(resources.get(resource_id)).view()


@routes.add("sessions.resources.delete", f"DELETE {RESOURCE}")
def delete(world: World, session_id: str, resource_id: str) -> Json:
    sandbox = _modifiable(world, session_id)
    sandbox.remove_file(sandbox.resources.get(resource_id))
    ids = {"id": resource_id, "session_resource_id": resource_id}
    return ids | {"type": "session_resource_deleted"}


def _modifiable(world: World, session_id: str) -> Sandbox:
    record = world.sessions.get(session_id)
    world.sessions.check_modifiable(record)
    return record.sandbox
