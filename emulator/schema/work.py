"""Requests about the work queue of a self-hosted environment."""

from typing import Annotated

from pydantic import Field

from emulator.schema.common import Limit1000, MetadataPatch, PageQuery, Params, QueryInt


class WorkListQuery(PageQuery):
    limit: Limit1000 = 20


class PollQuery(Params):
    block_ms: Annotated[QueryInt, Field(ge=1, le=999)] | None = None
    reclaim_older_than_ms: QueryInt = 5000


class HeartbeatQuery(Params):
    desired_ttl_seconds: Annotated[QueryInt, Field(ge=1, le=86_400)] | None = None
    expected_last_heartbeat: str | None = None


class WorkUpdate(Params):
    metadata: MetadataPatch


class WorkStop(Params):
    force: bool = False
