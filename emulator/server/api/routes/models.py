from emulator.base.wire import Json
from emulator.resources import model_catalog
from emulator.schema.side_calls import ModelListQuery
from emulator.server.web.routing import Router

routes = Router()


@routes.add("models.list", "GET /v1/models")
def list_models(query: ModelListQuery) -> Json:
    return model_catalog.page(query)


@routes.add("models.retrieve", "GET /v1/models/{model_id}")
def retrieve(model_id: str) -> Json:
    return model_catalog.retrieve(model_id)
