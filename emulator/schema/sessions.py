"""Requests about sessions and their threads."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from emulator.schema.agents import AgentOverrides, AgentReference
from emulator.schema.common import (
    BY_TYPE,
    AnyObject,
    ArchivableQuery,
    Limit1000,
    Metadata,
    MetadataPatch,
    Order,
    PageQuery,
    Params,
    PeriodQuery,
    QueryVersion,
    Status,
    Switch,
    Text,
    Version,
    string_means,
)
from emulator.schema.events import UserDefineOutcome, UserMessage
from emulator.schema.tools import McpServers, Tools


class AgentWithOverrides(AgentOverrides):
    type: Literal["agent_with_overrides"]
    id: Text
    version: Version | None = None


def _whole_cents(amount: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", amount):
        raise ValueError("must be whole cents above zero, without leading zeros or decimals")
    return amount


class MonetaryAmount(Params):
    amount: Annotated[str, AfterValidator(_whole_cents)]
    currency: Literal["USD"]


class Budget(Params):
    type: Literal["limit"]
    max_list_cost: MonetaryAmount


SessionAgent = Annotated[
    AgentReference | AgentWithOverrides, BY_TYPE, string_means("id", type="agent")
]
InitialEvent = Annotated[UserMessage | UserDefineOutcome, BY_TYPE]


class SessionCreate(Params):
    agent: SessionAgent
    environment_id: Text
    async_tools: Switch = Field(default_factory=lambda: Switch(type="disabled"))
    budget: Budget | None = None
    initial_events: Annotated[list[InitialEvent], Field(max_length=50)] | None = None
    metadata: Metadata | None = None
    resources: list[AnyObject] | None = None
    title: str | None = None
    vault_ids: list[Text] | None = None


class SessionAgentUpdate(Params):
    tools: Tools | None = None
    mcp_servers: McpServers | None = None


class SessionUpdate(Params):
    agent: SessionAgentUpdate | None = None
    budget: Budget | None = None
    metadata: MetadataPatch | None = None
    title: str | None = None
    vault_ids: list[Text] | None = None


class SessionListQuery(ArchivableQuery, PeriodQuery):
    limit: Limit1000 = 20
    order: Order = "desc"
    agent_id: str | None = None
    agent_version: QueryVersion | None = None
    deployment_id: str | None = None
    memory_store_id: str | None = None
    statuses: list[Status] = Field([], alias="statuses[]")


class ThreadListQuery(PageQuery):
    limit: Limit1000 = 1000
    statuses: list[Status] = Field([], alias="statuses[]")
