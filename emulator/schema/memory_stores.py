"""Requests about memory stores, their memories and the versions of those."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from emulator.schema.common import (
    ArchivableQuery,
    InclusivePeriodQuery,
    Metadata,
    MetadataPatch,
    PageQuery,
    Params,
    QueryInt,
    Text,
)


def _sha256(value: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", value):
        raise ValueError("must be 64 lowercase hexadecimal characters")
    return value


Sha256 = Annotated[str, AfterValidator(_sha256)]
Description = Annotated[str, Field(max_length=1024)]
Operation = Literal["created", "modified", "deleted"]
View = Literal["basic", "full"]


class MemoryStoreCreate(Params):
    name: Annotated[Text, Field(max_length=255)]
    description: Description | None = None
    metadata: Metadata | None = None


class MemoryStoreUpdate(Params):
    name: Annotated[str, Field(max_length=255)] | None = None
    description: Description | None = None
    metadata: MetadataPatch = Field(default={})


class MemoryStoreListQuery(ArchivableQuery, InclusivePeriodQuery):
    pass


class MemoryCreate(Params):
    path: Text
    content: str


class Precondition(Params):
    type: Literal["content_sha256"]
    content_sha256: Sha256


class MemoryUpdate(Params):
    path: str | None = None
    content: str | None = None
    precondition: Precondition | None = None


class WriteQuery(Params):
    view: View = "basic"


class ReadQuery(Params):
    view: View = "full"


class MemoryDeleteQuery(Params):
    expected_content_sha256: Sha256 | None = None


class ViewPageQuery(PageQuery):
    view: View = "basic"

    def capped(self) -> Self:
        """A page with content holds at most 20 items, whatever was asked."""
        return (
            self.model_copy(update={"limit": min(self.limit, 20)}) if self.view == "full" else self
        )


class MemoryListQuery(ViewPageQuery):
    depth: Annotated[QueryInt, Field(ge=0, le=1)] = 0
    path_prefix: str = "/"


class MemoryVersionListQuery(InclusivePeriodQuery, ViewPageQuery):
    api_key_id: str | None = None
    memory_id: str | None = None
    operation: Operation | None = None
    service_account_id: str | None = None
    session_id: str | None = None
