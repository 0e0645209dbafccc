"""Requests about dreams."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import BY_TYPE, ArchivableQuery, Params, PeriodQuery, Text, string_means

DreamStatus = Literal["pending", "running", "completed", "failed", "canceled"]


class StoreInput(Params):
    type: Literal["memory_store"]
    memory_store_id: Text


class SessionsInput(Params):
    type: Literal["sessions"]
    session_ids: Annotated[list[Text], Field(min_length=1, max_length=100)]


class DreamModel(Params):
    id: Annotated[Text, Field(max_length=256)]
    speed: Literal["standard", "fast"] | None = None


class CreateNew(Params):
    type: Literal["create_new"]


class UpdateExisting(Params):
    type: Literal["update_existing"]
    memory_store_id: Text


class DreamCreate(Params):
    inputs: list[Annotated[StoreInput | SessionsInput, BY_TYPE]]
    model: Annotated[DreamModel, string_means("id")]
    instructions: Annotated[Text, Field(max_length=4096)] | None = None
    output_behavior: Annotated[CreateNew | UpdateExisting, BY_TYPE] | None = None


class DreamListQuery(ArchivableQuery, PeriodQuery):
    statuses: list[DreamStatus] = Field([], alias="statuses[]")
