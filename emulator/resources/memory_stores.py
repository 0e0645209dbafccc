"""Memory stores."""

import unicodedata
from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.resources.memories import Memories
from emulator.schema.memory_stores import MemoryStoreCreate, MemoryStoreUpdate


@dataclass(eq=False, kw_only=True)
class MemoryStore(Record):
    fields: Json
    memories: Memories

    def view(self) -> Json:
        return super().view() | self.fields | {"type": "memory_store"}


class MemoryStores(Collection[MemoryStore]):
    noun, prefix, kind = "memory store", "memstore", "memory_store"
    bad_cursor = Memories.bad_cursor

    def create(self, params: MemoryStoreCreate) -> MemoryStore:
        return self.add(self.build(params, None))

    def build(self, params: MemoryStoreCreate, store_id: str | None) -> MemoryStore:
        """A new store, checked but not yet stored."""
        fields = _changed({"description": "", "metadata": {}}, params)
        birth = self.birth(store_id, like=fields)
        memories = Memories(self.clock, self.ids, birth["id"])
        return MemoryStore(**birth, fields=fields, memories=memories)

    def update(self, store: MemoryStore, params: MemoryStoreUpdate) -> MemoryStore:
        self.check_modifiable(store)
        if not params.model_fields_set:
            raise ApiError("at least one of name, description, or metadata must be provided")
        if (fields := _changed(store.fields, params)) != store.fields:
            store.fields, store.updated_at = fields, self.clock.stamp()
        return store

    def writable(self, store_id: str) -> Memories:
        """The store's memories, for a create or an update. Deletes work in an archived one too."""
        store = self.get(store_id)
        self.check_modifiable(store)
        return store.memories


def _changed(current: Json, params: MemoryStoreCreate | MemoryStoreUpdate) -> Json:
    fields = current | {"metadata": patched_metadata(current["metadata"], params.metadata)}
    if params.sent("name"):
        if not params.name:
            raise ApiError("name cannot be empty")
        if any(unicodedata.category(char) == "Cc" for char in params.name):
            raise ApiError("name cannot contain control characters")
        fields["name"] = params.name
    if params.sent("description"):
        fields["description"] = params.description or ""
    return fields
