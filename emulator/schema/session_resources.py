"""Requests about what is mounted in a session."""

import sys
from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import BY_TYPE, Limit1000, PageQuery, Params, Text


class FileResource(Params):
    type: Literal["file"]
    file_id: Text
    mount_path: str | None = None


class Branch(Params):
    type: Literal["branch"]
    name: Text


class Commit(Params):
    type: Literal["commit"]
    sha: Text


class RepositoryResource(Params):
    type: Literal["github_repository"]
    url: Text
    authorization_token: str | None = Field(None, exclude=True, repr=False)
    checkout: Annotated[Branch | Commit, BY_TYPE] | None = None
    mount_path: str | None = None


class MemoryStoreResource(Params):
    type: Literal["memory_store"]
    memory_store_id: Text
    access: Literal["read_write", "read_only"] | None = None
    instructions: Annotated[str, Field(max_length=4096)] | None = None


AnyResource = FileResource | RepositoryResource | MemoryStoreResource


class Resources(Params):
    """This key of a new session is parsed apart, so that sessions without it do not pay for it."""

    resources: list[Annotated[AnyResource, BY_TYPE]]


class ResourceUpdate(Params):
    authorization_token: Text = Field(exclude=True, repr=False)


class ResourceListQuery(PageQuery):
    limit: Limit1000 = sys.maxsize
    """Without one the list is whole, even where other pages are cut short."""
