"""What ties a session to the account's files, memory stores, vaults and skills."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine.state import Session
from emulator.schema import multiagent
from emulator.schema.events import TextRubric, UserDefineOutcome, UserEvent
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate
from emulator.schema.tools import BUILT_IN_TOOLSET
from emulator.world.mounts import MemoryMount, OutputsMount, UploadMount
from emulator.world.storage import Storage

if TYPE_CHECKING:
    from emulator.resources.session_resources import Resource, SessionResources
    from emulator.schema.session_resources import AnyResource, FileResource

MAX_SKILLS = 500
OUTPUTS = "/mnt/session/outputs"


class Sandbox:
    def __init__(self, storage: Storage, session: Session, environment_id: str) -> None:
        self._storage, self._session, self._environment_id = storage, session, environment_id
        self._outputs = OutputsMount(storage, session.id)
        self.attached: Sequence[Resource] = []
        self.vault_ids: list[str] = []
        if not session.self_hosted:
            session.files.mounts[OUTPUTS] = self._outputs

    @cached_property
    def resources(self) -> SessionResources:
        from emulator.resources.session_resources import SessionResources

        return SessionResources(self._session.id, self._storage.files, self._storage.memory_stores)

    def prepare(self, params: SessionCreate) -> list[Resource]:
        """Check all that a new session refers to, and return what there is to `attach`."""
        agents = multiagent.team(self._session.agent)
        skills = {skill["skill_id"] for agent in agents for skill in agent.get("skills", ())}
        if len(skills) > MAX_SKILLS:
            raise ApiError(f"A session holds at most {MAX_SKILLS} skills, not {len(skills)}.")
        self.vault_ids = params.vault_ids or []
        for vault_id in self.vault_ids:
            self._storage.vaults.check_usable(vault_id)
        if not params.resources:
            return []
        from emulator.schema.session_resources import Resources

        return self._build(parse(Resources, {"resources": params.resources}).resources)

    def attach(self, resources: list[Resource]) -> None:
        mounts = self._session.files.mounts
        for resource in resources:
            self.resources.add(resource)
            if resource.file:
                self._storage.files.add(resource.file)
                mounts[resource.mount_path] = UploadMount(resource.file.content)
            elif resource.type == "memory_store":
                store_id, access = resource.fields["memory_store_id"], resource.fields["access"]
                mounts[resource.mount_path] = MemoryMount(
                    self._storage, store_id, self._session.id, access
                )
        self.attached = [*self.attached, *resources]

    def add_file(self, params: FileResource) -> Resource:
        if not _can_read(self._session.agent):
            raise ApiError(
                "Missing required tool: file resources require the read tool to be usable",
                hint=f"enable it in the agent's {BUILT_IN_TOOLSET}",
            )
        self.attach(built := self._build([params]))
        return built[0]

    def remove_file(self, resource: Resource) -> None:
        if resource.file is None:
            raise ApiError("Only file resources can be removed from a session.")
        self.resources.discard(resource.id)
        self.attached = list(self.resources)
        self._storage.files.discard(resource.file.id)
        del self._session.files.mounts[resource.mount_path]

    def with_rubric_text(self, event: UserEvent) -> UserEvent:
        """The service reads a rubric's file at once, and echoes its text."""
        if not isinstance(event, UserDefineOutcome) or event.rubric.type != "file":
            return event
        content = self._storage.files.content(event.rubric.file_id).decode(errors="replace")
        rubric = parse(TextRubric, {"type": "text", "content": content})
        return event.model_copy(update={"rubric": rubric})

    def has_store(self, store_id: str) -> bool:
        return self.store_access(store_id) is not None

    def store_access(self, store_id: str) -> str | None:
        fields = (each.fields for each in self.attached)
        return next((f["access"] for f in fields if f.get("memory_store_id") == store_id), None)

    def delete_files(self) -> None:
        """The session's outputs and its copies. The uploads themselves stay."""
        copies = [each.file.id for each in self.attached if each.file]
        for file_id in [*copies, *self._outputs.file_ids.values()]:
            self._storage.files.discard(file_id)

    def _build(self, requested: Sequence[AnyResource]) -> list[Resource]:
        if self._session.self_hosted and any(each.type != "memory_store" for each in requested):
            raise ApiError(
                f"Environment {self._environment_id} is a self-hosted environment. "
                "`resources` are not supported with self-hosted environments."
            )
        return self.resources.build(requested)


def _can_read(agent: Json) -> bool:
    for toolset in agent["tools"]:
        if toolset["type"] == BUILT_IN_TOOLSET:
            own = (config for config in toolset["configs"] if config["name"] == "read")
            return bool(next(own, toolset["default_config"])["enabled"])
    return False
