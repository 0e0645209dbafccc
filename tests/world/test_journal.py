import json
import re

import pytest

from emulator.world.diagnosis.journal import MAX_ENTRIES, Journal
from tests.harness.api import MODEL, refused
from tests.harness.events import message


def test_the_journal_holds_api_calls_only_refused_ones_too(api):
    api.beta.agents.create(name="a", model=MODEL)
    refused(api.http.get, "/v1/tunnels?limit=1")
    created, missed = api.look("requests")["data"]
    assert (created["name"], created["status"], created["body"]) == (
        "agents.create",
        200,
        {"name": "a", "model": MODEL},
    )
    assert (missed["name"], missed["path"], missed["query"], missed["status"]) == (
        None,
        "/v1/tunnels",
        "limit=1",
        404,
    )


def test_secrets_are_masked_wherever_they_are(api):
    secrets = ["sk-ant-api03-abcdef", "hunter22", "in-the-url", "opensesame", api.key]
    body = {
        "system": f"Use {secrets[0]} or {api.key}",
        "resources": [{"authorization_token": secrets[1]}],
        "url": f"https://me:{secrets[3]}@example.com/?access_token={secrets[2]}",
        "max_content_tokens": 5,
    }
    api.http.post(f"/v1/agents?key={secrets[0]}", json=body)
    api.http.post("/v1/agents", json={"name": "a", "model": secrets[0]})
    shown = json.dumps(api.look("requests")) + api.http.get("/_emulator/report").text
    assert [secret for secret in secrets if secret in shown] == []
    assert '"max_content_tokens": 5' in shown


def test_the_journal_is_bounded_in_entries_and_in_the_size_of_each():
    journal = Journal()
    for _ in range(MAX_ENTRIES + 1):
        entry = journal.begin("POST", "/v1/agents", "", "key")
    entry.keep_body(json.dumps(message("x" * 100_000)).encode())
    assert len(journal.entries) == MAX_ENTRIES
    assert entry.view()["body"] == {"omitted_bytes": entry.size}


def test_the_report_and_the_diagnosis_mask_a_secret_in_a_message(api):
    api.load("timing: instant\nagents: {'*': {turns: []}}")
    api.session(initial_events=[message("Use sk-ant-api03-abcdef")])
    shown = api.http.get("/_emulator/report").text + json.dumps(api.look("diagnosis"))
    assert "Use ***" in shown
    assert "abcdef" not in shown


CREDENTIALS = "/v1/vaults/vlt_1/credentials"
URL = "https://example.com/mcp"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CREDENTIALS, {"auth": {"type": "static_bearer", "bearer": "hunter2", "url": URL}}),
        (CREDENTIALS, {"auth": {"type": "basic", "pin": ["hunter2", 20252], "url": URL}}),
        (CREDENTIALS, {"auth": {"refresh": {"refresh": "hunter2", "token_endpoint": URL}}}),
        (CREDENTIALS, {"auth": {"refresh": {"token_endpoint": {"url": URL, "pw": "hunter2"}}}}),
        (CREDENTIALS, {"auth": "hunter2", "display_name": URL}),
        (CREDENTIALS + "/vcrd_1", {"value": "hunter2", "metadata": {"docs": URL}}),
        ("/v1/vaults", {"display_name": URL, "auth": {"value": "hunter2"}}),
        (
            "/v1/sessions",
            {"resources": [{"type": "github_repository", "pat": "hunter2"}], "a": URL},
        ),
        ("/v1/sessions", {"resources": [{"type": "github", "pat": "hunter2", "url": URL}]}),
        ("/v1/sessions/sesn_1/resources/sesrsc_1", {"pat": "hunter2", "url": URL}),
        ("/v1/agents", {"mcp_servers": [{"url": URL, "headers": {"X-Auth": "hunter2"}}]}),
    ],
)
def test_a_secret_under_a_wrong_key_is_masked_and_the_rest_is_not(api, path, body):
    assert api.http.post(path, json=body).is_client_error
    [entry] = api.look("requests")["data"]
    assert not re.search("hunter2|20252", json.dumps(entry))
    assert URL in json.dumps(entry["body"])


def test_of_a_sound_credential_only_the_secrets_are_masked(api):
    refresh = {
        "client_id": "client",
        "refresh_token": "***",
        "resource": URL,
        "scope": "read",
        "token_endpoint": URL,
        "token_endpoint_auth": {"type": "client_secret_post", "client_secret": "***"},
    }
    oauth = {"access_token": "***", "expires_at": "2099-01-01T00:00:00Z", "refresh": refresh}
    variable = {
        "injection_location": {"body": True},
        "networking": {"type": "limited", "allowed_hosts": ["example.com"]},
        "secret_name": "PIN",
        "secret_value": "***",
    }
    shown = [
        {"auth": {"type": "mcp_oauth", "mcp_server_url": URL, **oauth}, "metadata": {"a": "b"}},
        {"auth": {"type": "environment_variable", **variable}, "display_name": "Pin"},
    ]
    path = f"/v1/vaults/{api.beta.vaults.create(display_name='v').id}/credentials"
    for body in shown:
        sent = json.loads(json.dumps(body).replace("***", "hunter2"))
        api.http.post(path, json=sent).raise_for_status()
    assert [entry["body"] for entry in api.look("requests")["data"][1:]] == shown
