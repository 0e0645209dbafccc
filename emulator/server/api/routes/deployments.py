from emulator.base.wire import Json
from emulator.schema.deployments import DeploymentCreate, DeploymentListQuery, DeploymentUpdate
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()

DEPLOYMENT = "/v1/deployments/{deployment_id}"


@routes.add("deployments.create", "POST /v1/deployments")
def create(world: World, body: DeploymentCreate) -> Json:
    service = world.deployments
    return service.collection.view(service.create(body))


@routes.add("deployments.list", "GET /v1/deployments")
def list_deployments(world: World, query: DeploymentListQuery) -> Json:
    return world.deployments.collection.filtered_page(query)


@routes.add("deployments.retrieve", f"GET {DEPLOYMENT}")
def retrieve(world: World, deployment_id: str) -> Json:
    deployments = world.deployments.collection
    return deployments.view(deployments.get(deployment_id))


@routes.add("deployments.update", f"POST {DEPLOYMENT}")
def update(world: World, deployment_id: str, body: DeploymentUpdate) -> Json:
    deployments = world.deployments.collection
    return deployments.view(world.deployments.update(deployments.get(deployment_id), body))


@routes.add("deployments.archive", f"POST {DEPLOYMENT}/archive")
def archive(world: World, deployment_id: str) -> Json:
    deployments = world.deployments.collection
    return deployments.view(deployments.archive(deployments.get(deployment_id)))


@routes.add("deployments.pause", f"POST {DEPLOYMENT}/pause")
def pause(world: World, deployment_id: str) -> Json:
    deployments = world.deployments.collection
    return deployments.view(deployments.pause(deployments.get(deployment_id), {"type": "manual"}))


@routes.add("deployments.unpause", f"POST {DEPLOYMENT}/unpause")
def unpause(world: World, deployment_id: str) -> Json:
    deployments = world.deployments.collection
    return deployments.view(deployments.unpause(deployments.get(deployment_id)))


@routes.add("deployments.run", f"POST {DEPLOYMENT}/run")
def run(world: World, deployment_id: str) -> Json:
    service = world.deployments
    return service.run_manually(service.collection.get(deployment_id)).view()
