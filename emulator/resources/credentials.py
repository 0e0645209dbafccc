"""The credentials of one vault. Their secrets are never stored, so nothing can show them."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from emulator.base.clock import format_time, parse_time
from emulator.base.errors import ApiError, RetriedConflictError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources import hosts
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.schema.vaults import (
    AuthUpdate,
    CredentialCreate,
    CredentialUpdate,
    EnvironmentVariableUpdate,
    McpOauthUpdate,
    RefreshUpdate,
)

MAX_CREDENTIALS = 20
_LAST_TIME = parse_time("9999-12-31T23:59:59.999999Z")


@dataclass(eq=False, kw_only=True)
class Credential(Record):
    vault_id: str
    auth: Json
    display_name: str | None
    metadata: dict[str, str]

    def view(self) -> Json:
        return super().view() | {
            "auth": self.auth,
            "display_name": self.display_name,
            "metadata": self.metadata,
            "type": "vault_credential",
            "vault_id": self.vault_id,
        }


class Credentials(Collection[Credential]):
    noun, prefix, kind = "credential", "vcrd", "vault_credential"

    def create(self, vault_id: str, params: CredentialCreate) -> Credential:
        auth = params.auth.dump()
        if "expires_at" in auth:
            auth["expires_at"] = self._expiry(auth["expires_at"])
        _check(auth)
        metadata = patched_metadata({}, params.metadata)
        active = [each for each in self if each.archived_at is None]
        if twin := next((each for each in active if _key(each.auth) == _key(auth)), None):
            field = "secret name" if "secret_name" in auth else "MCP server URL"
            raise RetriedConflictError(
                f"A credential already exists for this {field}.",
                hint=f"archive or delete {twin.id} first",
            )
        if len(active) >= MAX_CREDENTIALS:
            raise ApiError(f"A vault holds at most {MAX_CREDENTIALS} credentials.")
        fields: Json = {"auth": auth, "display_name": params.display_name, "metadata": metadata}
        return self.add(Credential(**self.birth(), vault_id=vault_id, **fields))

    def update(self, credential: Credential, params: CredentialUpdate) -> Credential:
        self.check_modifiable(credential)
        auth = self._updated(credential.auth, params.auth) if params.auth else credential.auth
        _check(auth)
        credential.metadata = patched_metadata(credential.metadata, params.metadata)
        credential.auth, credential.updated_at = auth, self.clock.stamp()
        credential.display_name = params.display_name or credential.display_name
        return credential

    def validate(self, credential: Credential) -> Json:
        """No server is asked: a token is good until it expires, and a refresh always works."""
        auth = credential.auth
        if credential.archived_at is not None:
            raise ApiError(f"credential {credential.id} is archived")
        if auth["type"] != "mcp_oauth":
            raise ApiError(f"credential {credential.id} is not an mcp_oauth credential")
        expired = "expires_at" in auth and parse_time(auth["expires_at"]) <= self.clock.now
        invalid = expired and "refresh" not in auth
        if invalid:
            self.announce("refresh_failed", credential)
        refresh = {"http_response": None, "status": "no_refresh_token" if invalid else "succeeded"}
        return {
            "credential_id": credential.id,
            "has_refresh_token": "refresh" in auth,
            "mcp_probe": {"http_response": None, "method": "initialize"} if invalid else None,
            "refresh": refresh if expired else None,
            "status": "invalid" if invalid else "valid",
            "type": "vault_credential_validation",
            "validated_at": format_time(self.clock.stamp()),
            "vault_id": credential.vault_id,
        }

    def _updated(self, current: Json, params: AuthUpdate) -> Json:
        if params.type != current["type"]:
            raise ApiError(f"auth.type: cannot be changed from {current['type']}")
        auth = dict(current)
        if isinstance(params, McpOauthUpdate):
            if params.expires_at is not None:
                auth["expires_at"] = self._expiry(params.expires_at)
            if params.refresh:
                auth["refresh"] = _updated_refresh(current.get("refresh"), params.refresh)
        elif isinstance(params, EnvironmentVariableUpdate):
            sent = params.injection_location.model_dump(exclude_unset=True)
            auth["injection_location"] = current["injection_location"] | sent
            if params.networking:
                auth["networking"] = params.networking.dump()
        return auth

    def _expiry(self, text: str) -> str:
        try:
            at = parse_time(text)
        except ValueError:
            raise ApiError("auth.expires_at: must be an RFC 3339 timestamp") from None
        if at <= self.clock.now:
            raise ApiError("auth.expires_at must be in the future.")
        return format_time(min(at, _LAST_TIME))


def _updated_refresh(current: Json | None, params: RefreshUpdate) -> Json:
    if current is None:
        raise ApiError("auth.refresh: the credential was created without a refresh configuration")
    # A new client secret leaves the way in which it is sent as it was.
    if params.token_endpoint_auth and current["token_endpoint_auth"]["type"] == "none":
        raise ApiError("auth.refresh.token_endpoint_auth: the credential has no client secret")
    return current if params.scope is None else current | {"scope": params.scope or None}


def _check(auth: Json) -> None:
    urls = {
        "mcp_server_url": auth.get("mcp_server_url"),
        "refresh.token_endpoint": auth.get("refresh", {}).get("token_endpoint"),
    }
    for key, url in urls.items():
        if url is not None and not hosts.host_of(url):
            raise ApiError(f"auth.{key}: must be an http or https URL")
    if auth["type"] != "environment_variable":
        return
    if not any(auth["injection_location"].values()):
        raise ApiError("auth.injection_location: at least one of header and body must be true")
    for host in auth["networking"].get("allowed_hosts", ()):
        if not hosts.is_host_pattern(host):
            raise ApiError(
                f"auth.networking.allowed_hosts: {quoted(host)} must be a host name, an IPv4 "
                "address or a wildcard, without scheme, port or path"
            )


def _key(auth: Json) -> tuple[str, ...]:
    """The field that must be unique in a vault, then its value as it is compared."""
    if "secret_name" in auth:
        return "secret_name", auth["secret_name"]
    url = urlsplit(auth["mcp_server_url"])
    host = url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
    return "mcp_server_url", url.scheme, host, url.path.rstrip("/"), url.query
