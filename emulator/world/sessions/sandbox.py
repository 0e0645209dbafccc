"""What ties a session to the account's files, memory stores, vaults and skills."""

import posixpath
from collections.abc import Iterable, Sequence

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine.files import ToolError
from emulator.engine.state import Session
from emulator.resources import skill_references
from emulator.resources.account import Account
from emulator.resources.session_resources import Resource, SessionResources
from emulator.schema import multiagent
from emulator.schema.events import TextRubric, UserDefineOutcome, UserEvent
from emulator.schema.parsing import parse
from emulator.schema.session_resources import AnyResource, FileResource, Resources
from emulator.schema.sessions import AgentWithOverrides, SessionCreate
from emulator.schema.tools import BUILT_IN_TOOLSET

OUTPUTS = "/mnt/session/outputs"
_READ_ONLY = "read-only file system"


class Sandbox:
    def __init__(self, account: Account, session: Session, environment_id: str) -> None:
        self._account, self._session, self._environment_id = account, session, environment_id
        self.outputs = OutputsMount(account, session.id)
        self.resources = SessionResources(session.id, account.files, account.memory_stores)
        self.vault_ids: list[str] = []
        if not session.self_hosted:
            session.files.mounts[OUTPUTS] = self.outputs

    def prepare(
        self, params: SessionCreate, find_skill: skill_references.FindSkill
    ) -> list[Resource]:
        """Check all that a new session refers to, and return what there is to `attach`."""
        agent = self._session.agent
        skill_references.check_for_session(multiagent.team(agent), find_skill)
        if isinstance(params.agent, AgentWithOverrides) and params.agent.skills:
            skill_references.check_for_agent(agent["skills"], find_skill)
        self.vault_ids = params.vault_ids or []
        for vault_id in self.vault_ids:
            self._account.vaults.check_usable(vault_id)
        if not params.resources:
            return []
        return self._build(parse(Resources, {"resources": params.resources}).resources)

    def attach(self, resources: list[Resource]) -> None:
        for resource in resources:
            self.resources.add(resource)
            if resource.file:
                self._account.files.add(resource.file)
            self.mount(resource)

    def mount(self, resource: Resource) -> None:
        mounts = self._session.files.mounts
        if resource.file:
            mounts[resource.mount_path] = UploadMount(resource.file.content)
        elif resource.type == "memory_store":
            store_id, access = resource.fields["memory_store_id"], resource.fields["access"]
            mount = MemoryMount(self._account, store_id, self._session.id, access)
            mounts[resource.mount_path] = mount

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
        self._account.files.discard(resource.file.id)
        del self._session.files.mounts[resource.mount_path]

    def with_rubric_text(self, event: UserEvent) -> UserEvent:
        """The service reads a rubric's file at once, and echoes its text."""
        if not isinstance(event, UserDefineOutcome) or event.rubric.type != "file":
            return event
        content = self._account.files.content(event.rubric.file_id).decode(errors="replace")
        rubric = parse(TextRubric, {"type": "text", "content": content})
        return event.model_copy(update={"rubric": rubric})

    def has_store(self, store_id: str) -> bool:
        return self.store_access(store_id) is not None

    def store_access(self, store_id: str) -> str | None:
        fields = (each.fields for each in self.resources)
        return next((f["access"] for f in fields if f.get("memory_store_id") == store_id), None)

    def delete_files(self) -> None:
        """The session's outputs and its copies. The uploads themselves stay."""
        copies = [each.file.id for each in self.resources if each.file]
        for file_id in [*copies, *self.outputs.file_ids.values()]:
            self._account.files.discard(file_id)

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


class UploadMount:
    """A single file, so its one path is the mount's own."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def paths(self) -> Iterable[str]:
        return [""]

    def read(self, path: str) -> str | None:
        return None if path else self._content.decode(errors="replace")

    def write(self, path: str, content: bytes) -> None:
        raise ToolError(_READ_ONLY)


class OutputsMount:
    def __init__(self, account: Account, session_id: str) -> None:
        self._account, self._session_id = account, session_id
        self.texts: dict[str, str] = {}
        self.file_ids: dict[str, str] = {}

    def paths(self) -> Iterable[str]:
        return self.texts

    def read(self, path: str) -> str | None:
        return self.texts.get(path)

    def write(self, path: str, content: bytes) -> None:
        if not path:
            raise ToolError("is a directory")
        files = self._account.files
        # Files never change, so one that is written again is replaced under a new id.
        files.discard(self.file_ids.get(path, ""))
        file = files.add_output(posixpath.basename(path), content, self._session_id)
        self.texts[path], self.file_ids[path] = content.decode(errors="replace"), file.id


class MemoryMount:
    """The store as it is now, so that sessions and the API see each other's writes."""

    def __init__(self, account: Account, store_id: str, session_id: str, access: str) -> None:
        self._stores, self._store_id, self._access = account.memory_stores, store_id, access
        self._actor = {"session_id": session_id, "type": "session_actor"}

    def paths(self) -> Iterable[str]:
        store = self._stores.find(self._store_id)
        return store.memories.by_path if store else ()

    def read(self, path: str) -> str | None:
        store = self._stores.find(self._store_id)
        memory = store.memories.by_path.get(path) if store else None
        return memory.content if memory else None

    def write(self, path: str, content: bytes) -> None:
        if self._access == "read_only":
            raise ToolError(_READ_ONLY)
        if not path:
            raise ToolError("is a directory")
        try:
            self._stores.writable(self._store_id).write(path, content.decode(), self._actor)
        except UnicodeDecodeError:
            raise ToolError("a memory holds only text") from None
        except ApiError as error:
            raise ToolError(str(error)) from None
