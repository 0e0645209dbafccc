from emulator.base.wire import Json
from emulator.schema.environments import (
    EnvironmentCreate,
    EnvironmentDeleteQuery,
    EnvironmentListQuery,
    EnvironmentUpdate,
)
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()


@routes.add("environments.create", "POST /v1/environments")
def create(world: World, body: EnvironmentCreate) -> Json:
    return world.account.environments.create(body).view()


@routes.add("environments.list", "GET /v1/environments")
def list_environments(world: World, query: EnvironmentListQuery) -> Json:
    return world.account.environments.page(query)


@routes.add("environments.retrieve", "GET /v1/environments/{environment_id}")
def retrieve(world: World, environment_id: str) -> Json:
    return world.account.environments.get(environment_id).view()


@routes.add("environments.update", "POST /v1/environments/{environment_id}")
def update(world: World, environment_id: str, body: EnvironmentUpdate) -> Json:
    return world.account.environments.update(
        world.account.environments.get(environment_id), body
    ).view()


@routes.add("environments.archive", "POST /v1/environments/{environment_id}/archive")
def archive(world: World, environment_id: str) -> Json:
    return world.account.environments.archive(world.account.environments.get(environment_id)).view()


@routes.add("environments.delete", "DELETE /v1/environments/{environment_id}")
def delete(world: World, environment_id: str, query: EnvironmentDeleteQuery) -> Json:
    if not query.force:
        world.self_hosting.check_deletable(environment_id)
    world.library.delete(world.account.environments, environment_id)
    return {"id": environment_id, "environment_id": environment_id, "type": "environment_deleted"}
