import json
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import respx
from anthropic.types.beta import BetaWebhookEvent

from emulator import Emulator, EmulatorError
from emulator.world.services.webhooks import TYPES
from tests.harness.commands import invoke, serving
from tests.harness.conformance import conform
from tests.harness.events import budget, message, outcome
from tests.harness.outside import program

DEFAULT_SECRET = "whsec_bWFuYWdlZC1hZ2VudHMtZW11bGF0b3Itd2ViaG9va3M="


@pytest.fixture
def sent(handle, receiver):
    """The `data` of the webhooks that have arrived since the last call."""
    handle.webhook(receiver.url)

    def take():
        handle.webhooks()
        events = [json.loads(body) for _, _, body in receiver.requests]
        receiver.requests.clear()
        for event in events:
            conform(BetaWebhookEvent, event)
        return [event["data"] for event in events]

    return take


def types(events):
    return " ".join(event["type"] for event in events)


def statuses(delivery):
    return [attempt["status"] for attempt in delivery["attempts"]]


def test_the_sdk_accepts_the_signature_whatever_the_clock_shows(api, handle, receiver):
    secret = handle.webhook(receiver.url, secret="whsec_b3duIHNlY3JldA==")
    handle.advance(86_400)
    agent = api.agent()
    [delivery] = handle.webhooks("agent.created")
    [(path, headers, body)] = receiver.requests
    event = api.beta.webhooks.unwrap(body, headers=headers, key=secret)
    assert (path, event.data.agent_id, event.id) == (
        "/hooks?team=a",
        agent.id,
        headers["webhook-id"],
    )
    assert (delivery["state"], delivery["event"]) == ("delivered", json.loads(body))
    with pytest.raises(Exception, match="signature"):
        api.beta.webhooks.unwrap(body, headers=headers, key=DEFAULT_SECRET)


def test_resources_announce_real_changes_only(api, sent):
    agent, environment = api.agent(), api.environment
    store = api.beta.memory_stores.create(name="notes")
    api.beta.memory_stores.memories.create(store.id, path="/a", content="a")
    for _ in range(2):
        api.beta.agents.update(agent.id, system="Be brief.")
        api.beta.environments.update(environment.id, name="other")
    for _ in range(2):
        api.beta.agents.archive(agent.id)
        api.beta.environments.archive(environment.id)
        api.beta.memory_stores.archive(store.id)
    api.beta.environments.delete(environment.id)
    api.beta.memory_stores.delete(store.id)
    assert types(sent()) == (
        "agent.created environment.created memory_store.created agent.updated environment.updated "
        "agent.archived environment.archived memory_store.archived environment.deleted "
        "memory_store.deleted"
    )


def test_a_vault_announces_each_of_its_credentials(api, handle, sent):
    vaults = api.beta.vaults
    vault = vaults.create(display_name="Team")
    auth = {"type": "mcp_oauth", "mcp_server_url": "https://mcp.example.com", "access_token": "t"}
    expiry = datetime.now(UTC) + timedelta(hours=1)
    credential = vaults.credentials.create(vault.id, auth=auth | {"expires_at": expiry})
    handle.advance(7200)
    vaults.credentials.mcp_oauth_validate(credential.id, vault_id=vault.id)
    vaults.archive(vault.id)
    vaults.delete(vault.id)
    events = sent()
    assert types(events) == (
        "vault.created vault_credential.created vault_credential.refresh_failed "
        "vault_credential.archived vault.archived vault_credential.deleted vault.deleted"
    )
    assert {event["vault_id"] for event in events} == {vault.id}


def test_a_session_announces_its_status_and_its_children(api, handle, sent):
    handle.load(
        {
            "timing": "instant",
            "environments": ["env_team"],
            "agents": {
                "lead": {"id": "agent_lead", "script": [{"delegate": {"aide": "Help"}}]},
                "aide": {"script": [{"report": "Done"}]},
            },
        }
    )
    session = api.sessions.create(agent="agent_lead", environment_id="env_team")
    assert sent() == []
    api.send(session, message())
    child = handle.thread("aide").id
    api.sessions.threads.archive(child, session_id=session.id)
    api.sessions.update(session.id, title="Renamed")
    api.sessions.archive(session.id)
    api.sessions.delete(session.id)
    events = sent()
    assert types(events).replace("session.", "") == (
        "status_run_started thread_created thread_idled status_idled thread_terminated updated "
        "status_terminated deleted"
    )
    assert {event.get("session_thread_id") for event in events} == {None, child}
    assert {event["session_id"] for event in events} == {session.id}


def test_a_session_announces_retries_grades_and_a_fatal_error(api, handle, sent):
    overloaded, fatal = (
        {"type": "model_overloaded_error"},
        {"type": "unknown_error", "retry": "terminal"},
    )
    turns = [{"script": [{"error": overloaded}, {"say": "Done"}]}, {"script": [{"error": fatal}]}]
    handle.load({"timing": "instant", "agents": {"helper": {"turns": turns}}})
    session = api.session(initial_events=[outcome()])
    handle.advance(60)
    api.send(session, message())
    assert types(sent()[2:]).replace("session.", "") == (
        "status_run_started status_rescheduled status_run_started outcome_evaluation_ended "
        "status_idled status_run_started status_terminated"
    )


def test_each_budget_is_announced_once_when_it_is_reached(api, handle, receiver):
    spend = [{"usage": {"output_tokens": 40_000}}, {"tool": {"name": "bash"}}]
    handle.load({"timing": "instant", "agents": {"helper": {"script": spend * 3}}})
    handle.webhook(receiver.url)
    session = api.session(budget=budget(1), initial_events=[message()])
    assert len(handle.webhooks("session.budget_reached")) == 1
    api.sessions.update(session.id, budget=budget(150))
    assert len(handle.webhooks("session.budget_reached")) == 2


def test_a_deployment_announces_its_scheduled_runs_but_not_manual_ones(api, handle, sent):
    deployments = api.beta.deployments
    deployment = deployments.create(
        name="Hourly",
        agent=api.agent().id,
        environment_id=api.environment.id,
        initial_events=[message()],
        schedule={"type": "cron", "expression": "0 * * * *", "timezone": "UTC"},
    )
    deployments.run(deployment.id)
    handle.advance(3600)
    api.beta.environments.archive(api.environment.id)
    handle.advance(3600)
    deployments.unpause(deployment.id)
    deployments.update(deployment.id, name="Other")
    deployments.archive(deployment.id)
    assert types(each for each in sent() if each["type"].startswith("deployment")) == (
        "deployment.created deployment_run.started deployment_run.succeeded deployment_run.started "
        "deployment_run.failed deployment.paused deployment.unpaused deployment.updated "
        "deployment.archived"
    )


def test_any_type_can_be_sent_by_hand(api, sent):
    for each in TYPES:
        ids = {"session_thread_id": "sthr_1"} if ".thread_" in each else {}
        ids |= {"vault_id": "vlt_1"} if "credential" in each else {}
        api.control("webhooks/send", json={"type": each, "id": "some_id", **ids})
    assert {event["type"] for event in sent()} == TYPES


@pytest.mark.parametrize(("last", "state"), [(200, "delivered"), (404, "dropped")])
def test_there_are_three_attempts_on_the_worlds_clock(api, handle, receiver, last, state):
    handle.webhook(receiver.url)
    receiver.statuses += [500, 429, last]
    api.agent()
    for seconds, expected in [(0, [500]), (5, [500, 429]), (30, [500, 429])]:
        handle.advance(seconds)
        [delivery] = handle.webhooks()
        assert (delivery["state"], statuses(delivery)) == ("retrying", expected)
    for _ in range(2):
        handle.advance(120)
        [delivery] = handle.webhooks()
        assert (delivery["state"], statuses(delivery)) == (state, [500, 429, last])
    assert len({(headers["webhook-id"], body) for _, headers, body in receiver.requests}) == 1


def test_a_receiver_that_answers_500_is_a_warning(api, handle, receiver):
    handle.webhook(receiver.url)
    receiver.statuses.append(500)
    api.agent()
    handle.webhooks()
    (warning,) = api.look("diagnosis")["warnings"]
    assert warning["code"] == "webhook_failed"
    assert f"{receiver.url} answered 500 for the webhook agent.created" in warning["message"]


def test_double_webhook_repeats_an_event_that_was_acknowledged(api, handle, receiver):
    handle.load({"quirks": ["double_webhook"], "agents": {"*": {"script": []}}})
    handle.webhook(receiver.url)
    api.agent()
    [delivery] = handle.webhooks()
    (_, first_headers, first), (_, second_headers, second) = receiver.requests
    assert (first, first_headers["webhook-id"]) == (second, second_headers["webhook-id"])
    assert (statuses(delivery), delivery["state"], api.warnings()) == ([204, 204], "delivered", [])


def test_swapped_webhooks_lets_an_idle_overtake_the_start_of_its_run(api, handle, sent):
    agents = {"*": {"script": [{"say": "Hi"}]}}
    handle.load({"timing": "instant", "quirks": ["swapped_webhooks"], "agents": agents})
    session = api.session()
    sent()
    api.send(session, message())
    assert types(sent()) == "session.status_idled session.status_run_started"


def test_a_receiver_that_is_down_is_reported(api, handle):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        handle.webhook(f"http://127.0.0.1:{reserved.getsockname()[1]}")
        api.agent()
        [delivery] = handle.webhooks()
    assert delivery["state"] == "retrying"
    assert "ConnectionRefusedError" in delivery["attempts"][0]["error"]


def test_an_https_receiver_needs_a_certificate_that_is_trusted(
    api, handle, new_receiver, monkeypatch, tmp_path
):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=hooks"
    output = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *making.split(), *output], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    receiver = new_receiver(tls)
    secret = handle.webhook(receiver.url)

    agent = api.agent()
    [delivery] = handle.webhooks()
    assert "certificate verify failed" in delivery["attempts"][0]["error"]
    assert receiver.requests == []

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    handle.advance(5)
    assert [statuses(each) for each in handle.webhooks()] == [[None, 204]]
    [(_, headers, body)] = receiver.requests
    assert api.beta.webhooks.unwrap(body, headers=headers, key=secret).data.agent_id == agent.id


def test_a_redirect_is_not_followed_and_disables_the_endpoint(api, handle, receiver):
    handle.webhook(receiver.url)
    receiver.statuses.append(307)
    api.agent()
    [delivery] = handle.webhooks()
    assert delivery["state"] == "dropped"
    assert "auto-disabled" in delivery["attempts"][0]["error"]
    api.agent()
    handle.advance(600)
    assert len(handle.webhooks()) == len(receiver.requests) == 1
    handle.webhook(receiver.url)
    api.agent()
    assert handle.webhooks()[-1]["state"] == "delivered"


def test_a_slow_receiver_holds_up_neither_the_api_nor_another(api, handle, new_receiver):
    slow, quick = new_receiver(), new_receiver()
    slow.awake.clear()
    handle.webhook(slow.url)
    handle.webhook(quick.url)
    api.session()
    while len(quick.requests) < 2:
        handle.webhooks(timeout=0.01)
    waiting = [each["state"] for each in handle.webhooks(timeout=0) if each["url"] == slow.url]
    assert waiting == ["sending", "sending"]
    slow.awake.set()
    assert {each["state"] for each in handle.webhooks()} == {"delivered"}


def test_proxy_variables_and_httpx_mocks_are_ignored(
    api, handle, new_receiver, monkeypatch, httpx_mock
):
    receiver, proxy = new_receiver(), new_receiver()
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    handle.webhook(receiver.url)
    with respx.mock() as mocked:
        api.agent()
        assert [each["state"] for each in handle.webhooks()] == ["delivered"]
        assert not mocked.calls
    assert (len(receiver.requests), proxy.requests, httpx_mock.get_requests()) == (1, [], [])


def test_mistakes_in_a_test_are_named(handle, receiver):
    for url in ("hooks", "ftp://127.0.0.1/", "http://127.0.0.1:99999", receiver.url + "\r\nx: y"):
        with pytest.raises(EmulatorError, match="URL must be http or https"):
            handle.webhook(url)
    with pytest.raises(EmulatorError, match="whsec_ followed by"):
        handle.webhook(receiver.url, secret="hush")
    with pytest.raises(EmulatorError, match="no webhook is registered"):
        handle.webhooks()
    handle.webhook(receiver.url)
    with pytest.raises(EmulatorError, match=r"session\.status_idled"):
        handle.webhooks("session.status_idle")
    assert "URL must be http or https" in invoke("serve", "--webhook", "hooks").stderr


def test_the_option_serves_every_world_with_the_documented_secret(receiver):
    with serving("--webhook", receiver.url) as (_, url), Emulator.connect(url) as emulator:
        emulator.client.beta.environments.create(name="test")
        emulator.webhooks()
        [(_, headers, body)] = receiver.requests
        event = emulator.client.beta.webhooks.unwrap(body, headers=headers, key=DEFAULT_SECRET)
    assert event.data.type == "environment.created"


def test_run_hands_the_secret_to_its_command(receiver):
    secret = "whsec_b3duIHNlY3JldA=="
    check = f"import os; assert os.environ['ANTHROPIC_WEBHOOK_SIGNING_KEY'] == {secret!r}"
    options = ["--webhook", receiver.url, "--webhook-secret", secret]
    assert invoke("run", *options, "--", sys.executable, "-c", check).exit_code == 0
