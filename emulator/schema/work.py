"""Requests about the work queue of a self-hosted environment."""

from typing import Annotated

from pydantic import Field

from emulator.schema.common import NULLABLE, Limit1000, MetadataPatch, PageQuery, Params, QueryInt


class WorkListQuery(PageQuery):
    limit: Limit1000 = 20


class PollQuery(Params):
    block_ms: Annotated[QueryInt | None, Field(ge=1, le=999), NULLABLE] = None
    reclaim_older_than_ms: Annotated[QueryInt, NULLABLE] = 5000


class HeartbeatQuery(Params):
    desired_ttl_seconds: Annotated[QueryInt | None, Field(ge=0, le=86_400), NULLABLE] = None
    expected_last_heartbeat: Annotated[str | None, NULLABLE] = None


class WorkUpdate(Params):
    metadata: MetadataPatch


class WorkStop(Params):
    force: bool = False
