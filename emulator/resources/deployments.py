"""Deployments: what a session is started with, and when."""

from dataclasses import dataclass

from emulator.base.clock import format_optional_time, format_time
from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.resources import schedules
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.schema.deployments import (
    DeploymentCreate,
    DeploymentListQuery,
    DeploymentUpdate,
    RunListQuery,
)

MAX_SCHEDULED = 1000
_UPCOMING_SHOWN = 5


@dataclass(eq=False, kw_only=True)
class Deployment(Record):
    config: DeploymentCreate
    """As it would have to be created now, with the agent pinned to a version."""
    paused_reason: Json | None = None
    last_run_at: int | None = None

    @property
    def status(self) -> str:
        return "paused" if self.paused_reason else "active"


class Deployments(Collection[Deployment]):
    noun = kind = "deployment"
    prefix = "depl"

    def create(self, config: DeploymentCreate) -> Deployment:
        config = config.model_copy(update={"metadata": patched_metadata({}, config.metadata)})
        self._check(config, None)
        return self.add(Deployment(**self.birth(like=config.dump()), config=config))

    def changed(self, deployment: Deployment, params: DeploymentUpdate) -> DeploymentCreate:
        self.check_modifiable(deployment)
        sent = {key: getattr(params, key) for key in params.model_fields_set}
        for key, field in DeploymentCreate.model_fields.items():
            if field.is_required() and sent.get(key, ...) is None:
                raise ApiError(f"{key}: cannot be cleared")
        sent["metadata"] = patched_metadata(deployment.config.metadata or {}, params.metadata)
        return deployment.config.model_copy(update=sent)

    def update(self, deployment: Deployment, config: DeploymentCreate) -> Deployment:
        self._check(config, deployment)
        if _shown(config) != _shown(deployment.config):
            deployment.config = config
            self.touch(deployment)
        return deployment

    def pause(self, deployment: Deployment, reason: Json) -> Deployment:
        self.check_modifiable(deployment)
        if deployment.paused_reason is None:
            deployment.paused_reason = reason
            self.touch(deployment, "paused")
        return deployment

    def unpause(self, deployment: Deployment) -> Deployment:
        self.check_modifiable(deployment)
        if deployment.paused_reason is not None:
            deployment.paused_reason = None
            self.touch(deployment, "unpaused")
        return deployment

    def archive(self, record: Deployment) -> Deployment:
        record.paused_reason = None
        return super().archive(record)

    def view(self, deployment: Deployment) -> Json:
        view = deployment.view() | _shown(deployment.config)
        if schedule := deployment.config.schedule:
            count = _UPCOMING_SHOWN if deployment.archived_at is None else 0
            upcoming = schedules.upcoming(schedule, self.clock.now, count)
            view["schedule"] |= {
                "last_run_at": format_optional_time(deployment.last_run_at),
                "upcoming_runs_at": [format_time(at) for at in upcoming],
            }
        state = {"paused_reason": deployment.paused_reason, "status": deployment.status}
        return view | state | {"type": "deployment"}

    def filtered_page(self, query: DeploymentListQuery) -> Json:
        if query.status and query.include_archived:
            raise ApiError("status and include_archived cannot be combined")

        def keep(deployment: Deployment) -> bool:
            agent_id, status = deployment.config.agent.id, deployment.status
            return query.agent_id in (None, agent_id) and query.status in (None, status)

        return self.page(query, keep=keep, view=self.view)

    def _check(self, config: DeploymentCreate, replaced: Deployment | None) -> None:
        types: list[str] = [event.type for event in config.initial_events]
        if "system.message" in types[:-1] or (
            types[-1] == "system.message" and types[-2:-1] != ["user.message"]
        ):
            raise ApiError("initial_events: system.message must be last, and follow a user.message")
        if config.schedule:
            schedules.check(config.schedule)
            others = (each for each in self if each is not replaced and each.archived_at is None)
            if sum(each.config.schedule is not None for each in others) >= MAX_SCHEDULED:
                raise ApiError(f"An organization has at most {MAX_SCHEDULED} scheduled deployments")


def _shown(config: DeploymentCreate) -> Json:
    unset: Json = {"resources": [], "schedule": None, "vault_ids": []}
    return unset | config.dump() | {"description": config.description or None}


@dataclass(eq=False, kw_only=True)
class DeploymentRun(Record):
    deployment_id: str
    agent: Json
    trigger: Json
    session_id: str | None = None
    error: Json | None = None

    def view(self) -> Json:
        return {
            "agent": self.agent,
            "created_at": format_time(self.created_at),
            "deployment_id": self.deployment_id,
            "error": self.error,
            "id": self.id,
            "session_id": self.session_id,
            "trigger_context": self.trigger,
            "type": "deployment_run",
        }


class DeploymentRuns(Collection[DeploymentRun]):
    noun, prefix, kind = "deployment run", "drun", "deployment_run"

    def filtered_page(self, query: RunListQuery) -> Json:
        def keep(run: DeploymentRun) -> bool:
            return (
                query.deployment_id in (None, run.deployment_id)
                and query.has_error in (None, run.error is not None)
                and query.trigger_type in (None, run.trigger["type"])
            )

        return self.page(query, keep=keep)
