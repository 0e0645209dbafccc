"""The history of one memory store."""

import hashlib
from dataclasses import dataclass
from operator import attrgetter

from emulator.base.clock import Clock, format_optional_time, format_time
from emulator.base.ids import Ids
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.resources.paging import Listing
from emulator.schema.memory_stores import MemoryVersionListQuery, Operation, View


def sha256(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def content_view(content: str | None, view: View) -> Json:
    return {
        "content": content if view == "full" else None,
        "content_sha256": None if content is None else sha256(content),
        "content_size_bytes": None if content is None else len(content.encode()),
    }


@dataclass(eq=False, kw_only=True)
class MemoryVersion(Record):
    store_id: str
    memory_id: str
    operation: Operation
    path: str | None
    content: str | None
    created_by: Json | None
    redacted_at: int | None = None
    redacted_by: Json | None = None

    def view(self, view: View = "basic") -> Json:
        redactable = content_view(self.content, view) | {"path": self.path}
        return (redactable if self.redacted_at is None else {}) | {
            "created_at": format_time(self.created_at),
            "created_by": self.created_by,
            "id": self.id,
            "memory_id": self.memory_id,
            "memory_store_id": self.store_id,
            "operation": self.operation,
            "redacted_at": format_optional_time(self.redacted_at),
            "redacted_by": self.redacted_by,
            "type": "memory_version",
        }


class MemoryVersions(Collection[MemoryVersion]):
    noun, prefix = "memory version", "memver"
    bad_cursor = "invalid page token"

    def __init__(self, clock: Clock, ids: Ids) -> None:
        super().__init__(clock, ids)
        self._of_memory: dict[str, list[MemoryVersion]] = {}

    def add(self, record: MemoryVersion) -> MemoryVersion:
        self._of_memory.setdefault(record.memory_id, []).append(record)
        return super().add(record)

    def restore(self, record: MemoryVersion) -> None:
        self.add(record)

    def filtered_page(self, query: MemoryVersionListQuery) -> Json:
        authors = query.model_dump(
            include={"api_key_id", "service_account_id", "session_id"}, exclude_none=True
        )

        def keep(version: MemoryVersion) -> bool:
            return (
                query.operation in (None, version.operation)
                and authors.items() <= (version.created_by or {}).items()
            )

        memory_id = query.memory_id
        versions = self._all() if memory_id is None else self._of_memory.get(memory_id, [])
        listing = Listing(self.noun, versions, attrgetter("created_at"), bad_cursor=self.bad_cursor)
        return listing.page(query.capped(), keep=keep).view(lambda each: each.view(query.view))
