from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.schema.agents import AgentCreate, AgentListQuery, AgentQuery, AgentUpdate
from emulator.schema.common import PageQuery
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()


@routes.add("agents.create", "POST /v1/agents")
def create(world: World, body: AgentCreate) -> Json:
    return world.account.agents.create(body).view()


@routes.add("agents.list", "GET /v1/agents")
def list_agents(world: World, query: AgentListQuery) -> Json:
    return world.account.agents.page(query)


@routes.add("agents.retrieve", "GET /v1/agents/{agent_id}")
def retrieve(world: World, agent_id: str, query: AgentQuery) -> Json:
    return world.account.agents.get(agent_id).view(query.version)


@routes.add("agents.update", "POST /v1/agents/{agent_id}")
def update(world: World, agent_id: str, body: AgentUpdate) -> Json:
    return world.account.agents.update(world.account.agents.get(agent_id), body).view()


@routes.add("agents.archive", "POST /v1/agents/{agent_id}/archive")
def archive(world: World, agent_id: str) -> Json:
    return world.account.agents.archive(world.account.agents.get(agent_id)).view()


@routes.add("agents.versions.list", "GET /v1/agents/{agent_id}/versions")
def list_versions(world: World, agent_id: str, query: PageQuery) -> Json:
    return world.account.agents.get(agent_id).page_of_versions(query)


@routes.add("", "DELETE /v1/agents/{agent_id}")
def no_delete() -> Json:
    """The one missing method for which the service says 404 rather than 405."""
    raise ApiError("not found", status=404, hint="an agent cannot be deleted; archive it")
