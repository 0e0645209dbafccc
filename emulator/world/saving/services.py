"""How what the services keep is written out, and read back: runs, dreams, work and its keys."""

from typing import Any

from emulator.base.clock import format_optional_time, format_time, parse_time
from emulator.base.wire import Json
from emulator.resources.collection import Collection
from emulator.resources.deployments import DeploymentRun
from emulator.resources.dreams import Dream
from emulator.resources.work import Work, WorkQueue
from emulator.schema.dreams import DreamCreate
from emulator.world.saving.kinds import Kind
from emulator.world.saving.objects import Saved, optional_time, picked, record_fields
from emulator.world.services.self_hosting import EnvironmentWork, Grant, IssuedKey
from emulator.world.world import World


class _DeploymentRuns(Kind[DeploymentRun]):
    type = "deployment_run"

    def collection(self, holder: World) -> Collection[DeploymentRun]:
        return holder.deployments.runs

    def read(self, world: World, saved: Saved) -> DeploymentRun:
        fields = picked(saved.object, "deployment_id", "agent", "session_id", "error")
        trigger = saved.object["trigger_context"]
        return DeploymentRun(**record_fields(saved.object), **fields, trigger=trigger)


class _Dreams(Kind[Dream]):
    type = "dream"

    def collection(self, holder: World) -> Collection[Dream]:
        return holder.dreams.collection

    def read(self, world: World, saved: Saved) -> Dream:
        shown = saved.object
        inputs = {each["type"]: each for each in shown["inputs"]}
        sent = picked(shown, "inputs", "instructions", "model", "output_behavior")
        return Dream(
            **record_fields(shown),
            **picked(shown, "status", "session_id", "outputs", "usage", "error"),
            params=DreamCreate.model_validate(sent),
            store_id=inputs["memory_store"]["memory_store_id"],
            session_ids=inputs["sessions"]["session_ids"],
            ended_at=optional_time(shown["ended_at"]),
        )

    def resume(self, world: World, record: Dream) -> None:
        world.dreams.resume(record)


class _Work(Kind[Work]):
    type = "work"

    def collection(self, holder: EnvironmentWork) -> Collection[Work]:
        return holder.queue

    def extra(self, world: World, record: Work) -> Json:
        polled_at = format_optional_time(record.polled_at)
        return {"claim": record.claim, "polled_at": polled_at, "ttl_seconds": record.ttl_seconds}

    def read(self, world: World, saved: Saved) -> Work:
        shown, times = saved.object, ("acknowledged_at", "stop_requested_at", "stopped_at")
        return Work(
            **record_fields(shown),
            **picked(shown, "environment_id", "metadata", "state"),
            **picked(saved.extra, "claim", "ttl_seconds"),
            **{key: optional_time(shown[key]) for key in times},  # type: ignore[arg-type]
            heartbeat_at=optional_time(shown["latest_heartbeat_at"]),
            polled_at=optional_time(saved.extra["polled_at"]),
        )


class _WorkQueues(Kind[EnvironmentWork]):
    """A queue is no part of its environment, since sessions outlive a deleted environment."""

    type, parts = "work_queue", (_Work(),)

    def collection(self, holder: World) -> Collection[EnvironmentWork]:
        return holder.self_hosting.queues

    def read(self, world: World, saved: Saved) -> EnvironmentWork:
        queue = WorkQueue(world.clock, world.account.ids, saved.id)
        return EnvironmentWork(**record_fields(saved.object), queue=queue)


class _WorkerKeys(Kind[IssuedKey]):
    type = "worker_key"

    def collection(self, holder: World) -> Collection[IssuedKey]:
        return holder.self_hosting.keys

    def shown(self, world: World, record: IssuedKey) -> Json:
        grant = record.grant
        return {
            "claim": grant.claim,
            "created_at": format_time(record.created_at),
            "environment_id": grant.environment_id,
            "session_id": grant.session_id,
        }

    def read(self, world: World, saved: Saved) -> IssuedKey:
        at = parse_time(saved.object["created_at"])
        grant = Grant(**picked(saved.object, "environment_id", "session_id", "claim"))
        return IssuedKey(id=saved.id, created_at=at, updated_at=at, grant=grant)


SERVICES: tuple[Kind[Any], ...] = (_DeploymentRuns(), _WorkQueues(), _WorkerKeys(), _Dreams())
