"""Requests about environments."""

from typing import Annotated, Literal

from emulator.schema.common import (
    BY_TYPE,
    ArchivableQuery,
    Limit1000,
    Metadata,
    MetadataPatch,
    Params,
    QueryBool,
    Text,
)


class Unrestricted(Params):
    type: Literal["unrestricted"]


class Limited(Params):
    type: Literal["limited"]
    allow_mcp_servers: bool | None = None
    allow_package_managers: bool | None = None
    allowed_hosts: list[str] | None = None


class Packages(Params):
    type: Literal["packages"] = "packages"
    apt: list[str] | None = None
    cargo: list[str] | None = None
    gem: list[str] | None = None
    go: list[str] | None = None
    npm: list[str] | None = None
    pip: list[str] | None = None


class Cloud(Params):
    type: Literal["cloud", "anthropic_cloud"]  # Official notebooks send the second.
    networking: Annotated[Unrestricted | Limited, BY_TYPE] | None = None
    packages: Packages | None = None


class SelfHosted(Params):
    type: Literal["self_hosted"]


class EnvironmentFields(Params):
    config: Annotated[Cloud | SelfHosted, BY_TYPE] | None = None
    description: str | None = None
    scope: Literal["organization", "account"] | None = None


class EnvironmentCreate(EnvironmentFields):
    name: Text
    metadata: Metadata | None = None


class EnvironmentUpdate(EnvironmentFields):
    name: Text | None = None
    metadata: MetadataPatch | None = None


class EnvironmentListQuery(ArchivableQuery):
    limit: Limit1000 = 20


class EnvironmentDeleteQuery(Params):
    force: QueryBool = False
