"""Requests about vaults and their credentials."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.schema.common import BY_TYPE, Metadata, MetadataPatch, Params, Text
from emulator.schema.environments import Unrestricted

DisplayName = Annotated[Text, Field(max_length=255)]
# Nothing here ever uses a secret, so it is checked and then left out of every dump and repr.
Secret = Annotated[Text, Field(exclude=True, repr=False)]
NewSecret = Annotated[Text | None, Field(exclude=True, repr=False)]


class VaultCreate(Params):
    display_name: DisplayName
    metadata: Metadata | None = None


class VaultUpdate(Params):
    display_name: DisplayName | None = None
    metadata: MetadataPatch | None = None


class NoClientSecret(Params):
    type: Literal["none"]


class ClientSecret(Params):
    type: Literal["client_secret_basic", "client_secret_post"]
    client_secret: Secret


class ClientSecretUpdate(Params):
    type: Literal["client_secret_basic", "client_secret_post"]
    client_secret: NewSecret = None


class Refresh(Params):
    client_id: Text
    refresh_token: Secret
    token_endpoint: Text
    token_endpoint_auth: Annotated[NoClientSecret | ClientSecret, BY_TYPE]
    resource: str | None = None
    scope: str | None = None


class RefreshUpdate(Params):
    refresh_token: NewSecret = None
    scope: str | None = None
    token_endpoint_auth: ClientSecretUpdate | None = None


class McpOauth(Params):
    type: Literal["mcp_oauth"]
    access_token: Secret
    mcp_server_url: Text
    expires_at: str | None = None
    refresh: Refresh | None = None


class McpOauthUpdate(Params):
    type: Literal["mcp_oauth"]
    access_token: NewSecret = None
    expires_at: str | None = None
    refresh: RefreshUpdate | None = None


class StaticBearer(Params):
    type: Literal["static_bearer"]
    token: Secret
    mcp_server_url: Text


class StaticBearerUpdate(Params):
    type: Literal["static_bearer"]
    token: NewSecret = None


class LimitedHosts(Params):
    type: Literal["limited"]
    allowed_hosts: Annotated[list[str], Field(max_length=16)]


class InjectionLocation(Params):
    body: bool = False
    header: bool = False


Networking = Annotated[Unrestricted | LimitedHosts, BY_TYPE]


class EnvironmentVariable(Params):
    type: Literal["environment_variable"]
    networking: Networking
    secret_name: Text
    secret_value: Secret
    injection_location: InjectionLocation = Field(
        default_factory=lambda: InjectionLocation(body=True, header=True)
    )


class EnvironmentVariableUpdate(Params):
    type: Literal["environment_variable"]
    networking: Networking | None = None
    secret_value: NewSecret = None
    injection_location: InjectionLocation = Field(default_factory=InjectionLocation)


AuthUpdate = McpOauthUpdate | StaticBearerUpdate | EnvironmentVariableUpdate


class CredentialCreate(Params):
    auth: Annotated[McpOauth | StaticBearer | EnvironmentVariable, BY_TYPE]
    display_name: Annotated[str, Field(max_length=255)] | None = None
    metadata: Metadata | None = None


class CredentialUpdate(VaultUpdate):
    auth: Annotated[AuthUpdate, BY_TYPE] | None = None
