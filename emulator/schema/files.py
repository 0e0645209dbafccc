"""Requests about files."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import ConfigDict, Field

from emulator.schema.common import PageQuery, Params, QueryInt


@dataclass(frozen=True, slots=True)
class Upload:
    """One file of a multipart body."""

    filename: str
    mime_type: str
    content: bytes


class FileUpload(Params):
    """The parts beside the file. Like those of a query, their values are strings."""

    expires_in_seconds: Annotated[QueryInt, Field(ge=3600, le=7_776_000)] | None = None


class LenientPageQuery(PageQuery):
    """The lists of files and skills ignore unknown keys, and word their own limits."""

    model_config = ConfigDict(extra="ignore")

    limit: QueryInt = 20


class FileListQuery(LenientPageQuery):
    ids: list[str] = Field([], alias="ids[]")
    scope_id: str | None = None
    after_id: str | None = None
    before_id: str | None = None
