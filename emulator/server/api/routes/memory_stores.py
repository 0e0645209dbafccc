from starlette.requests import Request

from emulator.base.ids import derive_id, is_worker_key
from emulator.base.wire import Json
from emulator.resources.memories import Memories
from emulator.schema.memory_stores import (
    MemoryCreate,
    MemoryDeleteQuery,
    MemoryListQuery,
    MemoryStoreCreate,
    MemoryStoreListQuery,
    MemoryStoreUpdate,
    MemoryUpdate,
    MemoryVersionListQuery,
    ReadQuery,
    WriteQuery,
)
from emulator.server.web.routing import Router
from emulator.server.web.worlds import api_key
from emulator.world.world import World

routes = Router()

STORE = "/v1/memory_stores/{store_id}"
MEMORY = STORE + "/memories/{memory_id}"
VERSION = STORE + "/memory_versions/{version_id}"


@routes.add("memory_stores.create", "POST /v1/memory_stores")
def create(world: World, body: MemoryStoreCreate) -> Json:
    return world.account.memory_stores.create(body).view()


@routes.add("memory_stores.list", "GET /v1/memory_stores")
def list_stores(world: World, query: MemoryStoreListQuery) -> Json:
    return world.account.memory_stores.page(query)


@routes.add("memory_stores.retrieve", f"GET {STORE}")
def retrieve(world: World, store_id: str) -> Json:
    return world.account.memory_stores.get(store_id).view()


@routes.add("memory_stores.update", f"POST {STORE}")
def update(world: World, store_id: str, body: MemoryStoreUpdate) -> Json:
    stores = world.account.memory_stores
    return stores.update(stores.get(store_id), body).view()


@routes.add("memory_stores.archive", f"POST {STORE}/archive")
def archive(world: World, store_id: str) -> Json:
    stores = world.account.memory_stores
    return stores.archive(stores.get(store_id)).view()


@routes.add("memory_stores.delete", f"DELETE {STORE}")
def delete(world: World, store_id: str) -> Json:
    world.library.delete(world.account.memory_stores, store_id)
    return {"id": store_id, "type": "memory_store_deleted"}


@routes.add("memory_stores.memories.create", f"POST {STORE}/memories")
def create_memory(
    world: World, request: Request, store_id: str, query: WriteQuery, body: MemoryCreate
) -> Json:
    memories = world.account.memory_stores.writable(store_id)
    return memories.create(body.path, body.content, _actor(world, request)).view(query.view)


@routes.add("memory_stores.memories.list", f"GET {STORE}/memories")
def list_memories(world: World, store_id: str, query: MemoryListQuery) -> Json:
    return _memories(world, store_id).filtered_page(query)


@routes.add("memory_stores.memories.retrieve", f"GET {MEMORY}")
def retrieve_memory(world: World, store_id: str, memory_id: str, query: ReadQuery) -> Json:
    return _memories(world, store_id).get(memory_id).view(query.view)


@routes.add("memory_stores.memories.update", f"POST {MEMORY}")
def update_memory(
    world: World,
    request: Request,
    store_id: str,
    memory_id: str,
    query: WriteQuery,
    body: MemoryUpdate,
) -> Json:
    memories = world.account.memory_stores.writable(store_id)
    return memories.update(memories.get(memory_id), body, _actor(world, request)).view(query.view)


@routes.add("memory_stores.memories.delete", f"DELETE {MEMORY}")
def delete_memory(
    world: World, request: Request, store_id: str, memory_id: str, query: MemoryDeleteQuery
) -> Json:
    memories = _memories(world, store_id)
    memories.delete(memories.get(memory_id), query.expected_content_sha256, _actor(world, request))
    return {"id": memory_id, "type": "memory_deleted"}


@routes.add("memory_stores.memory_versions.list", f"GET {STORE}/memory_versions")
def list_versions(world: World, store_id: str, query: MemoryVersionListQuery) -> Json:
    return _memories(world, store_id).versions.filtered_page(query)


@routes.add("memory_stores.memory_versions.retrieve", f"GET {VERSION}")
def retrieve_version(world: World, store_id: str, version_id: str, query: ReadQuery) -> Json:
    return _memories(world, store_id).versions.get(version_id).view(query.view)


@routes.add("memory_stores.memory_versions.redact", f"POST {VERSION}/redact")
def redact_version(world: World, request: Request, store_id: str, version_id: str) -> Json:
    memories = _memories(world, store_id)
    return memories.redact(memories.versions.get(version_id), _actor(world, request)).view()


def _memories(world: World, store_id: str) -> Memories:
    return world.account.memory_stores.get(store_id).memories


def _actor(world: World, request: Request) -> Json:
    key = api_key(request.headers)
    if is_worker_key(key):
        return {"session_id": world.self_hosting.session_of(key), "type": "session_actor"}
    return {"api_key_id": derive_id("apikey", key), "type": "api_actor"}
