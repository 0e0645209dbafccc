"""The memories of one store. Each change that has an effect appends a version."""

import unicodedata
from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from emulator.base.clock import Clock, format_time
from emulator.base.errors import ApiError, ConflictError
from emulator.base.ids import Ids
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.resources.memory_versions import MemoryVersion, MemoryVersions, content_view, sha256
from emulator.resources.paging import Listing
from emulator.schema.memory_stores import MemoryListQuery, MemoryUpdate, Operation, View

MAX_MEMORIES = 2000
MAX_CONTENT_BYTES = 102_400

_created_at = attrgetter("created_at")


@dataclass(eq=False, kw_only=True)
class Memory(Record):
    store_id: str
    path: str
    content: str
    version_id: str = ""

    def view(self, view: View = "basic") -> Json:
        return content_view(self.content, view) | {
            "created_at": format_time(self.created_at),
            "id": self.id,
            "memory_store_id": self.store_id,
            "memory_version_id": self.version_id,
            "path": self.path,
            "type": "memory",
            "updated_at": format_time(self.updated_at),
        }


class Memories(Collection[Memory]):
    noun, prefix = "memory", "mem"
    bad_cursor = MemoryVersions.bad_cursor

    def __init__(self, clock: Clock, ids: Ids, store_id: str) -> None:
        super().__init__(clock, ids)
        self.store_id = store_id
        self.versions = MemoryVersions(clock, ids)
        self.by_path: dict[str, Memory] = {}
        self._below: dict[str, list[Memory]] = {}
        """By each folder, with its last slash, the memories at any depth in it, oldest first."""

    def create(self, path: str, content: str, actor: Json | None) -> Memory:
        _check(path, content)
        self._check_free(path, None)
        if len(self) >= MAX_MEMORIES:
            raise ApiError(f"A memory store holds at most {MAX_MEMORIES} memories.")
        memory = Memory(**self.birth(), store_id=self.store_id, path=path, content=content)
        self._link(self.add(memory))
        self._append_version(memory, "created", actor)
        memory.updated_at = memory.created_at
        return memory

    def restore(self, record: Memory) -> None:
        self._link(self.add(record))

    def update(self, memory: Memory, params: MemoryUpdate, actor: Json | None) -> Memory:
        if params.path is None and params.content is None:
            raise ApiError(
                "v1_update_memory_params: at least one of content or path must be provided"
            )
        path = memory.path if params.path is None else params.path
        content = memory.content if params.content is None else params.content
        _check(path, content)
        # What is already so succeeds, however stale the precondition. That makes a retry safe.
        if (path, content) == (memory.path, memory.content):
            return memory
        if params.precondition:
            _check_precondition(memory, params.precondition.content_sha256)
        self._check_free(path, memory)
        self._unlink(memory)
        memory.path, memory.content = path, content
        self._link(memory)
        self._append_version(memory, "modified", actor)
        return memory

    def write(self, path: str, content: str, actor: Json | None) -> Memory:
        """Create or replace, as a write to a file does."""
        if memory := self.by_path.get(path):
            return self.update(memory, MemoryUpdate(content=content), actor)
        return self.create(path, content, actor)

    def delete(self, memory: Memory, expected_sha256: str | None, actor: Json) -> None:
        _check_precondition(memory, expected_sha256)
        self.discard(memory.id)
        self._unlink(memory)
        self._append_version(memory, "deleted", actor)

    def redact(self, version: MemoryVersion, actor: Json) -> MemoryVersion:
        if (memory := self.find(version.memory_id)) and memory.version_id == version.id:
            raise ApiError(
                "Cannot redact the current version of a memory.",
                hint="update or delete the memory first",
            )
        if version.redacted_at is None:
            version.path = version.content = None
            version.redacted_at, version.redacted_by = self.clock.stamp(), actor
        return version

    def filtered_page(self, query: MemoryListQuery) -> Json:
        prefix = query.path_prefix
        if not (prefix.startswith("/") and prefix.endswith("/")):
            raise ApiError("path_prefix must be segment-aligned and end with /")

        def folder_of(memory: Memory) -> str | None:
            name, slash, _ = memory.path.removeprefix(prefix).partition("/")
            return prefix + name + slash if slash and query.depth else None

        def keep(memory: Memory) -> bool:
            """A folder takes the place in the list of its oldest memory."""
            folder = folder_of(memory)
            return folder is None or self._below[folder][0] is memory

        def view(memory: Memory) -> Json:
            folder = folder_of(memory)
            return {"path": folder, "type": "memory_prefix"} if folder else memory.view(query.view)

        memories = self._below.get(prefix, [])
        listing = Listing(self.noun, memories, _created_at, bad_cursor=self.bad_cursor)
        return listing.page(query.capped(), keep=keep).view(view) | {"prefixes": []}

    def _link(self, memory: Memory) -> None:
        self.by_path[memory.path] = memory
        for folder in _folders(memory.path):
            insort(self._below.setdefault(folder, []), memory, key=_created_at)

    def _unlink(self, memory: Memory) -> None:
        del self.by_path[memory.path]
        for folder in _folders(memory.path):
            below = self._below[folder]
            del below[bisect_left(below, memory.created_at, key=_created_at)]
            if not below:
                del self._below[folder]

    def _append_version(self, memory: Memory, operation: Operation, actor: Json | None) -> None:
        version = MemoryVersion(
            **self.versions.birth(),
            store_id=self.store_id,
            memory_id=memory.id,
            operation=operation,
            path=memory.path,
            content=None if operation == "deleted" else memory.content,
            created_by=actor,
        )
        memory.version_id, memory.updated_at = self.versions.add(version).id, version.created_at

    def _check_free(self, path: str, mover: Memory | None) -> None:
        """A store is mounted as files, so no path can be both a file and a folder."""
        at_or_above = [self.by_path.get(folder[:-1]) for folder in _folders(f"{path}/")]
        for memory in chain(at_or_above, self._below.get(f"{path}/", ())):
            if memory and memory is not mover:
                raise ConflictError(
                    f"path {quoted(path)} conflicts with the memory at {quoted(memory.path)}",
                    type="memory_path_conflict_error",
                    conflicting_memory_id=memory.id,
                    conflicting_path=memory.path,
                )


def _folders(path: str) -> Iterator[str]:
    """`/a/b` lies in `/` and in `/a/`."""
    return (path[: index + 1] for index, char in enumerate(path) if char == "/")


def _check_precondition(memory: Memory, expected: str | None) -> None:
    if expected not in (None, actual := sha256(memory.content)):
        raise ConflictError(
            f"precondition failed: content_sha256 is {actual}",
            type="memory_precondition_failed_error",
        )


def _check(path: str, content: str) -> None:
    segments = path.split("/")[1:]
    rules = {
        "must start with /": path.startswith("/"),
        "must be at most 1024 bytes long": len(path.encode()) <= 1024,
        "must have at most 20 segments": len(segments) <= 20,
        'cannot have an empty, "." or ".." segment': not {"", ".", ".."} & set(segments),
        "must be in Unicode normalization form C": canonical(path[:1024]) == path,
        "cannot contain control, format or line separator characters": not any(
            unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp") for char in path[:1024]
        ),
    }
    if broken := next((rule for rule, holds in rules.items() if not holds), None):
        raise ApiError(f"path: {broken}")
    if len(content.encode()) > MAX_CONTENT_BYTES:
        raise ApiError(f"content: must be at most {MAX_CONTENT_BYTES} bytes long")
