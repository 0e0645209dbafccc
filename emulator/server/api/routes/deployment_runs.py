from emulator.base.wire import Json
from emulator.schema.deployments import RunListQuery
from emulator.server.web.routing import Router
from emulator.world.world import World

routes = Router()


@routes.add("deployment_runs.list", "GET /v1/deployment_runs")
def list_runs(world: World, query: RunListQuery) -> Json:
    return world.deployments.runs.filtered_page(query)


@routes.add("deployment_runs.retrieve", "GET /v1/deployment_runs/{run_id}")
def retrieve(world: World, run_id: str) -> Json:
    return world.deployments.runs.get(run_id).view()
