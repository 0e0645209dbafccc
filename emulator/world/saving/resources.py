"""How each kind of resource is written out, and read back."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from emulator.base.clock import parse_time
from emulator.base.wire import Json
from emulator.resources.agents import Agent
from emulator.resources.collection import Collection
from emulator.resources.credentials import Credential, Credentials
from emulator.resources.deployments import Deployment
from emulator.resources.environments import Environment
from emulator.resources.files import File
from emulator.resources.memories import Memories, Memory
from emulator.resources.memory_stores import MemoryStore
from emulator.resources.memory_versions import MemoryVersion
from emulator.resources.skill_bundles import Bundle
from emulator.resources.skills import Skill, SkillVersion, SkillVersions
from emulator.resources.vaults import Vault
from emulator.schema.deployments import DeploymentCreate, ScheduleParams
from emulator.world.saving.kinds import Kind, Written
from emulator.world.saving.objects import Saved, optional_time, own_fields, picked, record_fields
from emulator.world.world import World


class _Agents(Kind[Agent]):
    type, growth_types = "agent", ("earlier_agent_version",)

    def collection(self, holder: World) -> Collection[Agent]:
        return holder.account.agents

    def growth(self, record: Agent, written: Written) -> Iterator[Saved]:
        first, written["versions"] = written.get("versions", 1), len(record.versions)
        for number in range(first, len(record.versions)):
            yield Saved(self.growth_types[0], record.id, str(number), record.view(number), {})

    def definition(self, record: Agent) -> object:
        return len(record.versions), record.versions[-1]

    def read(self, world: World, saved: Saved) -> Agent:
        fields = record_fields(saved.object)
        saved_at = [fields["updated_at"]]
        fields["updated_at"] = fields["archived_at"] or fields["updated_at"]
        return Agent(**fields, versions=[_version(saved.object)], saved_at=saved_at)

    def read_growth(self, world: World, record: Agent, growth: Sequence[Saved]) -> None:
        record.versions[:0] = [_version(each.object) for each in growth]
        record.saved_at[:0] = [parse_time(each.object["updated_at"]) for each in growth]


def _version(shown: Json) -> Json:
    roster = _with_self(shown["multiagent"], shown["id"])
    return own_fields(shown, "version") | {"multiagent": roster}


def _with_self(roster: Any, owner_id: str) -> Any:
    """The API shows a roster's `self` as a reference to the roster's owner."""
    if isinstance(roster, list):
        return [{"type": "self"} if each.get("id") == owner_id else each for each in roster]
    if isinstance(roster, dict):
        return {key: _with_self(value, owner_id) for key, value in roster.items()}
    return roster


class _Environments(Kind[Environment]):
    type = "environment"

    def collection(self, holder: World) -> Collection[Environment]:
        return holder.account.environments

    def definition(self, record: Environment) -> object:
        return record.fields

    def read(self, world: World, saved: Saved) -> Environment:
        fields = own_fields(saved.object, "scope", "state")
        return Environment(**record_fields(saved.object), fields=fields)


class _Files(Kind[File]):
    type = "file"

    def collection(self, holder: World) -> Collection[File]:
        return holder.account.files

    def content(self, record: File) -> bytes:
        return record.content

    def definition(self, record: File) -> object:
        return None if record.session_id else (record.filename, record.content)

    def read(self, world: World, saved: Saved) -> File:
        shown = saved.object
        return File(
            **record_fields(shown),
            **picked(shown, "filename", "mime_type", "downloadable"),
            content=saved.content or b"",
            expires_at=optional_time(shown["expires_at"]),
            session_id=shown.get("scope", {}).get("id"),
        )


class _SkillVersions(Kind[SkillVersion]):
    type = "skill_version"

    def collection(self, holder: Skill) -> Collection[SkillVersion]:
        return holder.versions

    def extra(self, world: World, record: SkillVersion) -> Json:
        return {"version": record.number}

    def content(self, record: SkillVersion) -> bytes:
        return record.bundle.zipped()

    def read(self, world: World, saved: Saved) -> SkillVersion:
        shown = saved.object
        with zipfile.ZipFile(io.BytesIO(saved.content or b"")) as archive:
            files = {path.partition("/")[2]: archive.read(path) for path in archive.namelist()}
        return SkillVersion(
            **record_fields(shown),
            skill_id=shown["skill_id"],
            number=saved.extra["version"],
            bundle=Bundle(shown["name"], shown["description"], files),
        )


class _Skills(Kind[Skill]):
    type, parts = "skill", (_SkillVersions(),)

    def collection(self, holder: World) -> Collection[Skill]:
        return holder.account.skills

    def is_built_in(self, record: Skill) -> bool:
        return record.source == "anthropic"

    def extra(self, world: World, record: Skill) -> Json:
        return {"is_uploaded": record.id in world.account.skills.uploaded_ids, "name": record.name}

    def definition(self, record: Skill) -> object:
        return record.display_name, [(each.id, each.bundle.files) for each in record.versions]

    def read(self, world: World, saved: Saved) -> Skill:
        if saved.extra["is_uploaded"]:
            world.account.skills.uploaded_ids.add(saved.id)
        return Skill(
            **record_fields(saved.object),
            name=saved.extra["name"],
            display_name=saved.object["display_name"],
            source=saved.object["source"]["type"],
            versions=SkillVersions(world.clock, world.account.ids),
        )


class _Credentials(Kind[Credential]):
    type = "vault_credential"

    def collection(self, holder: Vault) -> Collection[Credential]:
        return holder.credentials

    def read(self, world: World, saved: Saved) -> Credential:
        fields = picked(saved.object, "auth", "display_name", "metadata", "vault_id")
        return Credential(**record_fields(saved.object), **fields)


class _Vaults(Kind[Vault]):
    type, parts = "vault", (_Credentials(),)

    def collection(self, holder: World) -> Collection[Vault]:
        return holder.account.vaults

    def definition(self, record: Vault) -> object:
        return record.display_name, record.metadata

    def read(self, world: World, saved: Saved) -> Vault:
        account = world.account
        return Vault(
            **record_fields(saved.object),
            **picked(saved.object, "display_name", "metadata"),
            credentials=Credentials(world.clock, account.ids, account.listeners),
        )


class _Memories(Kind[Memory]):
    type = "memory"

    def collection(self, holder: MemoryStore) -> Collection[Memory]:
        return holder.memories

    def shown(self, world: World, record: Memory) -> Json:
        return record.view("full")

    def read(self, world: World, saved: Saved) -> Memory:
        shown = saved.object
        return Memory(
            **record_fields(shown),
            **picked(shown, "path", "content"),
            store_id=shown["memory_store_id"],
            version_id=shown["memory_version_id"],
        )


class _MemoryVersions(Kind[MemoryVersion]):
    type = "memory_version"

    def collection(self, holder: MemoryStore) -> Collection[MemoryVersion]:
        return holder.memories.versions

    def shown(self, world: World, record: MemoryVersion) -> Json:
        return record.view("full")

    def read(self, world: World, saved: Saved) -> MemoryVersion:
        shown = saved.object
        return MemoryVersion(
            **record_fields(shown),
            **picked(shown, "memory_id", "operation", "created_by", "redacted_by"),
            store_id=shown["memory_store_id"],
            path=shown.get("path"),
            content=shown.get("content"),
            redacted_at=optional_time(shown["redacted_at"]),
        )


class _MemoryStores(Kind[MemoryStore]):
    type, parts = "memory_store", (_Memories(), _MemoryVersions())

    def collection(self, holder: World) -> Collection[MemoryStore]:
        return holder.account.memory_stores

    def definition(self, record: MemoryStore) -> object:
        declared = (each for each in record.memories.versions if each.created_by is None)
        return record.fields, {each.path or "": each.content for each in declared}

    def read(self, world: World, saved: Saved) -> MemoryStore:
        memories = Memories(world.clock, world.account.ids, saved.id)
        fields = own_fields(saved.object)
        return MemoryStore(**record_fields(saved.object), fields=fields, memories=memories)


class _Deployments(Kind[Deployment]):
    type = "deployment"

    def collection(self, holder: World) -> Collection[Deployment]:
        return holder.deployments.collection

    def shown(self, world: World, record: Deployment) -> Json:
        return world.deployments.collection.view(record)

    def definition(self, record: Deployment) -> object:
        return record.config.dump()

    def read(self, world: World, saved: Saved) -> Deployment:
        shown, schedule = saved.object, saved.object["schedule"]
        config = {key: shown[key] for key in DeploymentCreate.model_fields if key in shown}
        config["schedule"] = schedule and picked(schedule, *ScheduleParams.model_fields)
        return Deployment(
            **record_fields(shown),
            config=DeploymentCreate.model_validate(config),
            paused_reason=shown["paused_reason"],
            last_run_at=optional_time(schedule and schedule["last_run_at"]),
        )

    def resume(self, world: World, record: Deployment) -> None:
        world.deployments.resume(record)


FILES = _Files()
RESOURCES: tuple[Kind[Any], ...] = (
    _Skills(),  # First, or a scenario whose agent names an uploaded skill would make a stand-in.
    _Agents(),
    _Environments(),
    FILES,
    _Vaults(),
    _MemoryStores(),
    _Deployments(),
)
"""What an application creates once, and then names by id."""
