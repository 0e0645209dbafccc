"""What the scripted file tools find at the paths that lead out of a session."""

import posixpath
from collections.abc import Iterable

from emulator.base.errors import ApiError
from emulator.engine.files import ToolError
from emulator.world.storage import Storage

_READ_ONLY = "read-only file system"


class UploadMount:
    """A single file, so its one path is the mount's own."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def paths(self) -> Iterable[str]:
        return [""]

    def read(self, path: str) -> str | None:
        return None if path else self._content.decode(errors="replace")

    def write(self, path: str, text: str) -> None:
        raise ToolError(_READ_ONLY)


class OutputsMount:
    def __init__(self, storage: Storage, session_id: str) -> None:
        self._storage, self._session_id = storage, session_id
        self._texts: dict[str, str] = {}
        self.file_ids: dict[str, str] = {}

    def paths(self) -> Iterable[str]:
        return self._texts

    def read(self, path: str) -> str | None:
        return self._texts.get(path)

    def write(self, path: str, text: str) -> None:
        if not path:
            raise ToolError("is a directory")
        files = self._storage.files
        # Files never change, so one that is written again is replaced under a new id.
        files.discard(self.file_ids.get(path, ""))
        file = files.add_output(posixpath.basename(path), text.encode(), self._session_id)
        self._texts[path], self.file_ids[path] = text, file.id


class MemoryMount:
    """The store as it is now, so that sessions and the API see each other's writes."""

    def __init__(self, storage: Storage, store_id: str, session_id: str, access: str) -> None:
        self._stores, self._store_id, self._access = storage.memory_stores, store_id, access
        self._actor = {"session_id": session_id, "type": "session_actor"}

    def paths(self) -> Iterable[str]:
        store = self._stores.find(self._store_id)
        return store.memories.by_path if store else ()

    def read(self, path: str) -> str | None:
        store = self._stores.find(self._store_id)
        memory = store.memories.by_path.get(path) if store else None
        return memory.content if memory else None

    def write(self, path: str, text: str) -> None:
        if self._access == "read_only":
            raise ToolError(_READ_ONLY)
        if not path:
            raise ToolError("is a directory")
        try:
            self._stores.writable(self._store_id).write(path, text, self._actor)
        except ApiError as error:
            raise ToolError(str(error)) from None
