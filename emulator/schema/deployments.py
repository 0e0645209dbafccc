"""Requests about deployments and their runs."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.agents import AgentReference
from emulator.schema.common import (
    BY_TYPE,
    ArchivableQuery,
    InclusivePeriodQuery,
    Limit1000,
    Metadata,
    MetadataPatch,
    Params,
    PeriodQuery,
    QueryBool,
    Switch,
    Text,
    string_means,
)
from emulator.schema.events import SystemMessage, UserDefineOutcome, UserMessage
from emulator.schema.session_resources import AnyResource
from emulator.schema.sessions import Budget

DeployedAgent = Annotated[AgentReference, string_means("id", type="agent")]
InitialEvent = Annotated[UserMessage | UserDefineOutcome | SystemMessage, BY_TYPE]
InitialEvents = Annotated[list[InitialEvent], Field(min_length=1, max_length=50)]


class ScheduleParams(Params):
    type: Literal["cron"]
    expression: Annotated[Text, Field(max_length=256)]
    timezone: Text


class DeploymentOptions(Params):
    """The keys that a create may leave out."""

    async_tools: Switch = Field(default_factory=lambda: Switch(type="disabled"))
    budget: Budget | None = None
    description: Annotated[str, Field(max_length=2048)] | None = None
    resources: Annotated[list[Annotated[AnyResource, BY_TYPE]], Field(max_length=500)] | None = None
    schedule: ScheduleParams | None = None
    vault_ids: Annotated[list[Text], Field(max_length=50)] | None = None


class DeploymentCreate(DeploymentOptions):
    agent: DeployedAgent
    environment_id: Text
    initial_events: InitialEvents
    name: Text
    metadata: Metadata | None = None


class DeploymentUpdate(DeploymentOptions):
    agent: DeployedAgent | None = None
    environment_id: Text | None = None
    initial_events: InitialEvents | None = None
    name: Text | None = None
    metadata: MetadataPatch | None = None


class DeploymentListQuery(ArchivableQuery, InclusivePeriodQuery):
    agent_id: str | None = None
    status: Literal["active", "paused"] | None = None


class RunListQuery(PeriodQuery):
    limit: Limit1000 = 20
    deployment_id: str | None = None
    has_error: QueryBool | None = None
    trigger_type: Literal["schedule", "manual"] | None = None
