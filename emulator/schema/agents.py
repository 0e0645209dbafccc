"""Requests about agents."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import (
    BY_TYPE,
    ArchivableQuery,
    InclusivePeriodQuery,
    Metadata,
    MetadataPatch,
    Params,
    QueryVersion,
    Switch,
    Text,
    Version,
    string_means,
)
from emulator.schema.tools import McpServers, Tools

MAX_NAME_LENGTH = 256


class Effort(Params):
    type: Literal["low", "medium", "high", "xhigh", "max"]


class ModelConfig(Params):
    id: Text
    effort: Annotated[Effort, string_means("type")] | None = None
    inference_geo: Literal["us", "global"] | None = None
    speed: Literal["standard", "fast"] | None = None


class Skill(Params):
    type: Literal["anthropic", "custom"]
    skill_id: Text
    version: Text | None = None


class ServiceAccount(Params):
    type: Literal["service_account"]


class AwsRole(Params):
    type: Literal["aws_role"]
    role_arn: Annotated[Text, Field(max_length=2048)]


class AgentReference(Params):
    type: Literal["agent"]
    id: Text
    version: Version | None = None


class SelfReference(Params):
    type: Literal["self"]


class AdvisorEntry(Params):
    type: Literal["advisor"]
    model: Text


Member = Annotated[AgentReference | SelfReference, BY_TYPE, string_means("id", type="agent")]
RosterEntry = Annotated[
    AgentReference | SelfReference | AdvisorEntry, BY_TYPE, string_means("id", type="agent")
]


class Coordinator(Params):
    type: Literal["coordinator"]
    agents: Annotated[list[RosterEntry], Field(min_length=1, max_length=20)]


class Disabled(Params):
    type: Literal["disabled"]


class AdvisorEnabled(Params):
    type: Literal["enabled"]
    model: Text


class AgentsEnabled(Params):
    type: Literal["enabled"]
    inline_agents: Switch | None = None
    predefined_agents: Annotated[list[Member], Field(max_length=20)] | None = None


class Multiagent20261001(Params):
    type: Literal["multiagent_20261001"]
    advisor: Annotated[AdvisorEnabled | Disabled, BY_TYPE] | None = None
    subagents: Annotated[AgentsEnabled | Disabled, BY_TYPE] | None = None
    workflows: Annotated[AgentsEnabled | Disabled, BY_TYPE] | None = None


Multiagent = Annotated[Coordinator | Multiagent20261001, BY_TYPE]
Model = Annotated[ModelConfig, string_means("id")]
Name = Annotated[Text, Field(max_length=MAX_NAME_LENGTH)]


class AgentOverrides(Params):
    """The fields that a session may replace as well."""

    model: Model | None = None
    system: Annotated[str, Field(max_length=100_000)] | None = None
    tools: Tools | None = None
    mcp_servers: McpServers | None = None
    skills: list[Skill] | None = None


class AgentFields(AgentOverrides):
    name: Name | None = None
    description: Annotated[str, Field(max_length=2048)] | None = None
    execution_identity: Annotated[ServiceAccount | AwsRole, BY_TYPE] | None = None
    multiagent: Multiagent | None = None


class AgentCreate(AgentFields):
    name: Name
    model: Model
    metadata: Metadata | None = None


class AgentUpdate(AgentFields):
    metadata: MetadataPatch | None = None
    version: Version | None = None


class AgentQuery(Params):
    version: QueryVersion | None = None


class AgentListQuery(ArchivableQuery, InclusivePeriodQuery):
    pass
