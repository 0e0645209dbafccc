"""The files, repositories and memory stores of one session, and where each is mounted."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from emulator.base.clock import format_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.resources.files import File, Files
from emulator.resources.memory_stores import MemoryStores
from emulator.schema.session_resources import (
    AnyResource,
    FileResource,
    MemoryStoreResource,
    RepositoryResource,
)

_UPLOADS, _WORKSPACE, _MEMORY = "/mnt/session/uploads", "/workspace", "/mnt/memory"
_LIMITS = {"file": 500, "memory_store": 8, "github_repository": 500}
_REPOSITORY = re.compile(r"https://github\.com/[\w-]+/(?!\.+$)([\w.-]+)(?<!\.git)", re.ASCII)


@dataclass(eq=False, kw_only=True)
class Resource(Record):
    type: str
    mount_path: str
    fields: Json
    file: File | None = None
    """The session's own copy."""

    def view(self) -> Json:
        view = self.fields | {"mount_path": self.mount_path, "type": self.type}
        if self.type == "memory_store":  # It has no id, and no route addresses it.
            return view
        created_at, updated_at = format_time(self.created_at), format_time(self.updated_at)
        return view | {"created_at": created_at, "id": self.id, "updated_at": updated_at}


class SessionResources(Collection[Resource]):
    noun, prefix = "resource", "sesrsc"

    def __init__(self, session_id: str, files: Files, stores: MemoryStores) -> None:
        super().__init__(files.clock, files.ids)
        self._session_id, self._files, self._stores = session_id, files, stores

    def build(self, requested: Sequence[AnyResource]) -> list[Resource]:
        """New resources, checked together with those that are there, but not yet stored."""
        resources = list(self)
        counts = Counter([each.type for each in resources] + [each.type for each in requested])
        for kind, limit in _LIMITS.items():
            if counts[kind] > limit:
                raise ApiError(f"resources: a session holds at most {limit} {kind} resources")
        for params in requested:
            if isinstance(params, FileResource):
                new = self._file(params)
            elif isinstance(params, RepositoryResource):
                new = self._repository(params)
            else:
                new = self._memory_store(params, resources)
            for other in resources:
                shorter, longer = sorted([f"{new.mount_path}/", f"{other.mount_path}/"])
                if longer.startswith(shorter):
                    raise ApiError(
                        f"mount_path {quoted(new.mount_path)} overlaps {quoted(other.mount_path)}"
                    )
            resources.append(new)
        return resources[len(self) :]

    def rotate_token(self, resource: Resource) -> Resource:
        """Nothing is cloned, so the token itself is not kept."""
        if resource.type != "github_repository":
            raise ApiError("Only github_repository resources support token rotation.")
        resource.updated_at = self.clock.stamp()
        return resource

    def _file(self, params: FileResource) -> Resource:
        copy = self._files.copy(params.file_id, self._session_id)
        path = _rooted(params.mount_path, _UPLOADS, "/uploads") or f"{_UPLOADS}/{params.file_id}"
        return Resource(
            **self.birth(), type="file", mount_path=path, fields={"file_id": copy.id}, file=copy
        )

    def _repository(self, params: RepositoryResource) -> Resource:
        if not (found := _REPOSITORY.fullmatch(params.url)):
            raise ApiError("url: must be https://github.com/<owner>/<repo>, without .git")
        path = _rooted(params.mount_path, _WORKSPACE) or f"{_WORKSPACE}/{found[1]}"
        return Resource(**self.birth(), type=params.type, mount_path=path, fields=params.dump())

    def _memory_store(self, params: MemoryStoreResource, others: list[Resource]) -> Resource:
        store = self._stores.get(params.memory_store_id)
        if store.archived_at is not None:
            raise ApiError(f"memory store {store.id} is archived")
        if any(other.fields.get("memory_store_id") == store.id for other in others):
            raise ApiError(f"memory store {store.id} is attached twice")
        slug = _slug(store.fields["name"]) or f"memstore-{_slug(store.id.rpartition('_')[2])}"
        taken = {other.mount_path for other in others}
        paths = (f"{_MEMORY}/{slug}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        copied = {key: store.fields[key] for key in ("name", "description")}
        return Resource(
            **self.birth(),
            type=params.type,
            mount_path=next(path for path in paths if path not in taken),
            fields={"access": "read_write", **params.dump(), **copied},
        )


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def _rooted(path: str | None, root: str, *aliases: str) -> str | None:
    """The path under the root, which it may name itself. None if nothing else is left of it."""
    path = posixpath.normpath("/" + (path or "").lstrip("/"))
    named = next((each for each in (root, *aliases) if f"{path}/".startswith(f"{each}/")), "")
    rest = path.removeprefix(named).strip("/")
    return f"{root}/{rest}" if rest else None
