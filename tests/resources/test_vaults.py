from datetime import UTC, datetime, timedelta

import anthropic
import pytest

from tests.harness.api import plain, refused

URL = "https://mcp.example.com/mcp"
BEARER = {"type": "static_bearer", "mcp_server_url": URL, "token": "hush"}
OAUTH = {"type": "mcp_oauth", "mcp_server_url": URL, "access_token": "hush"}
REFRESH = {
    "client_id": "app",
    "refresh_token": "hush",
    "scope": "read",
    "token_endpoint": "https://example.com/token",
    "token_endpoint_auth": {"type": "client_secret_basic", "client_secret": "hush"},
}
VARIABLE = {
    "type": "environment_variable",
    "secret_name": "KEY",
    "secret_value": "hush",
    "networking": {"type": "limited", "allowed_hosts": ["*.example.com", "192.0.2.1"]},
}


@pytest.fixture
def vault(api):
    return api.beta.vaults.create(display_name="Team", metadata={"a": "1"})


@pytest.fixture
def credentials(api):
    return api.beta.vaults.credentials


def test_archiving_a_vault_archives_its_credentials(api, vault, credentials):
    vaults = api.beta.vaults
    credential = credentials.create(vault.id, auth=BEARER)
    updated = vaults.update(vault.id, display_name="Ours", metadata={"a": None})
    assert (updated.display_name, updated.metadata) == ("Ours", {})
    assert api.session(vault_ids=[vault.id]).vault_ids == [vault.id]

    archived = vaults.archive(vault.id)
    assert (list(vaults.list()), list(vaults.list(include_archived=True))) == ([], [archived])
    assert credentials.retrieve(credential.id, vault_id=vault.id).archived_at
    assert refused(credentials.create, vault.id, auth=BEARER)[0] == 400
    assert refused(api.session, vault_ids=[vault.id]) == (400, f"vault {vault.id} is archived")

    assert vaults.delete(vault.id).vault_id == vault.id
    assert refused(vaults.retrieve, vault.id)[0] == 404


@pytest.mark.parametrize("auth", [BEARER, {**OAUTH, "refresh": REFRESH}, VARIABLE])
def test_a_secret_is_never_returned(vault, credentials, auth):
    created = credentials.create(vault.id, auth=auth)
    assert list(credentials.list(vault.id)) == [created]
    assert "hush" not in str(plain(created))
    assert credentials.delete(created.id, vault_id=vault.id).vault_credential_id == created.id
    assert list(credentials.list(vault.id)) == []


def test_a_key_is_taken_until_its_credential_is_archived(vault, credentials):
    first = credentials.create(vault.id, auth=BEARER)
    same = {**OAUTH, "mcp_server_url": "https://MCP.example.com:443/mcp/"}
    with pytest.raises(anthropic.ConflictError) as taken:
        credentials.create(vault.id, auth=same)
    text = taken.value.body["error"]["message"]
    assert text.splitlines()[0] == "A credential already exists for this MCP server URL."
    assert "x-should-retry" not in taken.value.response.headers
    credentials.archive(first.id, vault_id=vault.id)
    credentials.create(vault.id, auth=same)
    for number in range(19):
        credentials.create(vault.id, auth={**VARIABLE, "secret_name": f"KEY{number}"})
    assert "at most 20" in refused(credentials.create, vault.id, auth=VARIABLE)[1]


def test_an_update_merges_into_the_auth(vault, credentials):
    def update(credential, **auth):
        auth = {"type": credential.auth.type, **auth}
        return credentials.update(credential.id, vault_id=vault.id, auth=auth).auth

    expiry = datetime.now(UTC) + timedelta(hours=1)
    oauth = credentials.create(vault.id, auth={**OAUTH, "refresh": REFRESH, "expires_at": expiry})
    post = {"type": "client_secret_post", "client_secret": "new"}
    auth = update(oauth, access_token="new", refresh={"scope": "", "token_endpoint_auth": post})
    assert (auth.expires_at, auth.refresh.scope) == (expiry, None)
    assert auth.refresh.token_endpoint_auth.type == "client_secret_basic"
    assert "unknown field" in refused(update, oauth, refresh={"token_endpoint": URL})[1]
    assert "cannot be changed" in refused(update, oauth, type="static_bearer")[1]

    variable = credentials.create(vault.id, auth=VARIABLE)
    location = update(variable, injection_location={"body": False}).injection_location
    assert (location.header, location.body) == (True, False)
    assert "at least one" in refused(update, variable, injection_location={"header": False})[1]


def test_validation_follows_the_worlds_clock(api, vault, credentials):
    auth = {**OAUTH, "expires_at": datetime.now(UTC) + timedelta(hours=1)}
    bare = credentials.create(vault.id, auth=auth)
    auth |= {"refresh": REFRESH, "mcp_server_url": f"{URL}/2"}
    refreshing = credentials.create(vault.id, auth=auth)

    def validate(credential):
        result = credentials.mcp_oauth_validate(credential.id, vault_id=vault.id)
        return result.status, result.refresh and result.refresh.status

    assert validate(bare) == ("valid", None)
    api.advance(7200)
    assert validate(bare) == ("invalid", "no_refresh_token")
    assert validate(refreshing) == ("valid", "succeeded")


def test_a_bad_credential_is_refused_and_stores_nothing(vault, credentials):
    for auth, expected in [
        ({**OAUTH, "expires_at": "2020-01-01T00:00:00Z"}, "auth.expires_at must be in the future."),
        ({**OAUTH, "expires_at": "soon"}, "RFC 3339"),
        ({**BEARER, "mcp_server_url": "example.com"}, "http or https URL"),
        ({**BEARER, "token": ""}, "token: value is required"),
        ({**VARIABLE, "injection_location": {}}, "at least one"),
        ({**VARIABLE, "injection_location": None}, "must be an object"),
        ({**VARIABLE, "networking": {"type": "limited", "allowed_hosts": ["a:1"]}}, "host name"),
    ]:
        status, message = refused(credentials.create, vault.id, auth=auth)
        assert (status, expected in message) == (400, True), message
    assert list(credentials.list(vault.id)) == []
