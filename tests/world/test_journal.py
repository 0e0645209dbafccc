import json

from emulator.world.diagnosis.journal import MAX_ENTRIES, Journal
from tests.harness.api import MODEL, refused
from tests.harness.events import message


def test_the_journal_holds_api_calls_only_refused_ones_too(api):
    api.beta.agents.create(name="a", model=MODEL)
    refused(api.http.get, "/v1/messages?limit=1")
    created, missed = api.look("requests")["data"]
    assert (created["name"], created["status"], created["body"]) == (
        "agents.create",
        200,
        {"name": "a", "model": MODEL},
    )
    assert (missed["name"], missed["path"], missed["query"], missed["status"]) == (
        None,
        "/v1/messages",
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
