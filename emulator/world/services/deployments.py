"""Deployments: the check of their references, their schedules, and the sessions of their runs."""

from collections.abc import Iterator
from typing import Any, TypeVar

from emulator.base.clock import Timer, format_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources import schedules
from emulator.resources.account import Account
from emulator.resources.collection import Collection, Record
from emulator.resources.deployments import Deployment, DeploymentRun, DeploymentRuns
from emulator.resources.memory_stores import MemoryStores
from emulator.resources.session_options import check_options
from emulator.resources.skill_references import UnresolvedSkillError
from emulator.schema import multiagent
from emulator.schema.agents import AgentReference
from emulator.schema.deployments import DeploymentCreate, DeploymentUpdate
from emulator.schema.session_resources import FileResource, MemoryStoreResource
from emulator.schema.sessions import SessionCreate
from emulator.world.diagnosis.findings import Findings
from emulator.world.sessions.collection import Sessions

P = TypeVar("P", DeploymentCreate, DeploymentUpdate)

# Ten years of a schedule that fires each minute would be five million sessions.
MAX_RUNS_PER_ADVANCE = 1000
_REJECTED = "session_creation_rejected_error"


class DeploymentError(ApiError):
    """Why a deployment cannot run."""

    def __init__(self, error_type: str, text: str) -> None:
        super().__init__(text)
        self.type = error_type


class DeploymentService:
    def __init__(self, account: Account, sessions: Sessions, findings: Findings) -> None:
        self._account, self._sessions, self._findings = account, sessions, findings
        self._clock = account.clock
        self.collection = account.deployments
        self.runs = DeploymentRuns(account.clock, account.ids, account.listeners)
        self._timers: dict[Deployment, Timer] = {}
        self._catching_up_to = self._runs_in_advance = 0
        account.listeners.append(self._on_change)

    def create(self, params: DeploymentCreate) -> Deployment:
        config = self._resolved(params)
        check_options(self._agent(config.agent), _session_params(config))
        return self.collection.create(config)

    def update(self, deployment: Deployment, params: DeploymentUpdate) -> Deployment:
        config = self.collection.changed(deployment, self._resolved(params))
        check_options(self._agent(config.agent), _session_params(config))
        return self.collection.update(deployment, config)

    def follow_projects(self) -> None:
        """Loading a project replaces deployments without announcing it. Follow their schedules."""
        stored = set(self.collection)
        for deployment in self._timers.keys() - stored:
            self._timers.pop(deployment).cancel()
        for deployment in (each for each in self.collection if each not in self._timers):
            self._schedule(deployment, self._clock.now)

    def run_manually(self, deployment: Deployment) -> DeploymentRun:
        self.collection.check_modifiable(deployment)
        return self._attempt(deployment, self._new_run(deployment, {"type": "manual"}))

    def resume(self, deployment: Deployment) -> None:
        """Follow the schedule of a deployment that has been saved. Missed runs are not made up."""
        self._schedule(deployment, self._clock.now)

    def _resolved(self, params: P) -> P:
        """The request with its agent's version pinned. A reference that cannot be used is a 404."""
        for collection, record_id in self._references(params):
            if collection is self._account.memory_stores:
                continue  # The service looks a store up only for a run.
            if (record := collection.find(record_id)) is None or record.archived_at is not None:
                raise _inaccessible(collection, record_id, record)
        if params.agent is None:
            return params
        agents, wanted = self._account.agents, params.agent
        if (agent := agents.find(wanted.id)) is None:
            raise _inaccessible(agents, wanted.id, None)
        if (wanted.version or 1) > len(agent.versions):
            raise _inaccessible(agents, f"version {wanted.version} of {wanted.id}", None)
        pinned = params.agent.model_copy(update={"version": self._agent(params.agent)["version"]})
        return params.model_copy(update={"agent": pinned})

    def _agent(self, reference: AgentReference) -> Json:
        agents = self._account.agents
        return agents.get(reference.id).for_session(reference, agents.find)

    def _on_change(self, change: str, record: Record) -> None:
        if isinstance(record, Deployment):
            self._schedule(record, self._clock.now)
        elif change == "agent.archived":
            for deployment in self.collection:
                if deployment.config.agent.id == record.id:
                    self.collection.archive(deployment)

    def _schedule(self, deployment: Deployment, after: int) -> None:
        if timer := self._timers.pop(deployment, None):
            timer.cancel()
        schedule = deployment.config.schedule
        if schedule and deployment.archived_at is None and not deployment.paused_reason:
            for due in schedules.upcoming(schedule, after, 1):
                self._fire_at(due, deployment)

    def _fire_at(self, due: int, deployment: Deployment) -> None:
        self._timers[deployment] = self._clock.at(due, lambda: self._fire(deployment, due))

    def _fire(self, deployment: Deployment, due: int) -> None:
        if due > self._catching_up_to:
            self._catching_up_to, self._runs_in_advance = self._clock.present, 0
        self._runs_in_advance += 1
        if self._runs_in_advance > MAX_RUNS_PER_ADVANCE:
            self._findings.warn(
                "skipped_runs",
                f"one advance of the clock starts at most {MAX_RUNS_PER_ADVANCE} scheduled runs, "
                f"so {quoted(deployment.config.name)} ({deployment.id}) skipped the rest; "
                "advance in smaller steps",
            )
            self._schedule(deployment, self._catching_up_to)
            return
        self._schedule(deployment, due)
        run = self._new_run(deployment, {"type": "schedule", "scheduled_at": format_time(due)})
        deployment.last_run_at = run.created_at
        self.runs.announce("started", run)
        self._attempt(deployment, run)
        self.runs.announce("failed" if run.error else "succeeded", run)
        if run.error and run.error["type"] != _REJECTED:
            reason = {"type": "error", "error": {"type": run.error["type"]}}
            self.collection.pause(deployment, reason)

    def _new_run(self, deployment: Deployment, trigger: Json) -> DeploymentRun:
        agent, birth = deployment.config.agent.dump(), self.runs.birth()
        return self.runs.add(
            DeploymentRun(**birth, deployment_id=deployment.id, agent=agent, trigger=trigger)
        )

    def _attempt(self, deployment: Deployment, run: DeploymentRun) -> DeploymentRun:
        config = deployment.config
        try:
            for collection, record_id in self._references(config):
                _require(collection, record_id)
            self._check_fit(config)
            record = self._sessions.create(_session_params(config), by_client=False)
        except UnresolvedSkillError as error:
            run.error = {"message": str(error), "type": "skill_not_found_error"}
        except ApiError as error:
            error_type = error.type if isinstance(error, DeploymentError) else _REJECTED
            run.error = {"message": str(error), "type": error_type}
        else:
            record.deployment_id, run.session_id = deployment.id, record.id
        return run

    def _references(
        self, params: DeploymentCreate | DeploymentUpdate
    ) -> Iterator[tuple[Collection[Any], str]]:
        account = self._account
        if params.environment_id:
            yield account.environments, params.environment_id
        for vault_id in params.vault_ids or ():
            yield account.vaults, vault_id
        for resource in params.resources or ():
            if isinstance(resource, FileResource):
                yield account.files, resource.file_id
            elif isinstance(resource, MemoryStoreResource):
                yield account.memory_stores, resource.memory_store_id

    def _check_fit(self, config: DeploymentCreate) -> None:
        """Check that the agents can work in the environment, which only a run finds out."""
        agents = self._account.agents
        environment = self._account.environments.get(config.environment_id)
        team = multiagent.team(self._agent(config.agent))
        for member in team:
            if (stored := agents.find(member.get("id", ""))) and stored.archived_at is not None:
                raise DeploymentError("agent_archived_error", f"agent `{stored.id}` is archived")
        needs_cloud = any(each.type != "memory_store" for each in config.resources or ())
        if needs_cloud and environment.is_self_hosted:
            raise DeploymentError(
                "self_hosted_resources_unsupported_error",
                f"environment `{environment.id}` is self-hosted and cannot mount resources",
            )
        try:
            environment.check_admits(team)
        except ApiError as error:
            raise DeploymentError("mcp_egress_blocked_error", str(error)) from None


def _inaccessible(collection: Collection[Any], subject: str, archived: Record | None) -> ApiError:
    hint = f"{subject} {'is archived' if archived else 'does not exist'}"
    return ApiError(
        f"Referenced {collection.noun} not found or not accessible.", status=404, hint=hint
    )


def _require(collection: Collection[Any], record_id: str) -> None:
    subject = f"{collection.noun} `{record_id}`"
    if (record := collection.find(record_id)) is None:
        missing = "session_resource" if isinstance(collection, MemoryStores) else collection.noun
        raise DeploymentError(f"{missing}_not_found_error", f"{subject} not found")
    if record.archived_at is not None:
        raise DeploymentError(f"{collection.kind}_archived_error", f"{subject} is archived")


def _session_params(config: DeploymentCreate) -> SessionCreate:
    """Not validated again: a deployment may start with a `system.message`, unlike a request."""
    passed = ("agent", "async_tools", "budget", "environment_id", "initial_events", "vault_ids")
    return SessionCreate.model_construct(
        **{key: getattr(config, key) for key in passed},
        resources=[resource.dump() for resource in config.resources or ()],
        title=config.name,
    )
