"""However a client is built, its requests reach the test's world and not the developer's URL."""

import asyncio
import os
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import anthropic
import dotenv
import httpx
import httpx2
import pytest
import requests
from anthropic import Anthropic, AsyncAnthropic

from emulator import Emulator
from emulator.testing.sdk import UNUSED_TLS
from pytest_agents_emulator import stash
from tests.harness.api import HEADERS
from tests.harness.decoy import REAL_KEY, serving_decoy, write_profile

BY_HAND = HEADERS | {"x-api-key": REAL_KEY}
WORKSPACE = "wrkspc_011CZkZaBF1tNoB5wlCeusgy"


def http(**options):
    return httpx2.Client(verify=UNUSED_TLS, **options)


def signs_in(**_):
    raise AssertionError("the token provider was asked")


def moved_by_a_hook(url):
    def move(request):
        request.url = request.url.copy_with(port=httpx2.URL(url).port)

    hooks = {"request": [move]}
    return Anthropic(base_url=url, api_key=REAL_KEY, http_client=http(event_hooks=hooks))


def workload_identity(url):
    return anthropic.WorkloadIdentityCredentials(
        identity_token_provider=lambda: REAL_KEY, federation_rule_id="r", organization_id="o"
    )


def with_key(url, **options):
    return Anthropic(**{"base_url": url, "api_key": REAL_KEY, "http_client": http()} | options)


CLIENTS = {
    "its own settings": with_key,
    "a gateway's prefix": lambda url: with_key(f"{url}/v1/team/anthropic"),
    "a token": lambda url: with_key(url, api_key=None, auth_token=REAL_KEY),
    "with_options": lambda url: with_key(url).with_options(base_url=f"{url}/other", timeout=5),
    "a proxy": lambda url: with_key(url, http_client=http(proxy=url)),
    "a hook": moved_by_a_hook,
    "a token provider": lambda url: with_key(url, api_key=None, credentials=signs_in),
    "workload identity": lambda url: with_key(
        url, api_key=None, credentials=workload_identity(url)
    ),
    "AWS with a key": lambda url: anthropic.AnthropicAWS(
        base_url=url, api_key=REAL_KEY, workspace_id=WORKSPACE, http_client=http()
    ),
    "AWS with a signature": lambda url: anthropic.AnthropicAWS(
        base_url=url,
        aws_access_key="AKIAREAL",
        aws_secret_key=REAL_KEY,
        aws_region="us-east-1",
        workspace_id=WORKSPACE,
        http_client=http(),
    ),
    "Google Cloud": lambda url: anthropic.AnthropicGoogleCloud(
        base_url=url, token_provider=signs_in, workspace_id=WORKSPACE, http_client=http()
    ),
}


@pytest.fixture
def heard_nothing(decoy):
    yield
    assert decoy.heard == []


def names(emulator):
    return [each["name"] for each in emulator.requests()]


@pytest.mark.parametrize("build", CLIENTS.values(), ids=CLIENTS)
def test_a_client_reaches_the_world(emulator, decoy, heard_nothing, build):
    build(decoy.url).beta.agents.list()
    assert names(emulator) == ["agents.list"]


def test_the_request_has_no_real_credential(emulator, decoy):
    headers = {"cf-aig-authorization": REAL_KEY, "x-portkey-api-key": REAL_KEY, "cookie": REAL_KEY}
    client = with_key(decoy.url, default_headers=headers)
    sent = client.beta.agents.with_raw_response.list().http_request
    assert REAL_KEY not in str(sent.headers.raw)


def test_an_async_client_works_on_one_loop_after_another(emulator, decoy, heard_nothing):
    transport = httpx2.AsyncClient(verify=UNUSED_TLS)
    client = AsyncAnthropic(base_url=decoy.url, api_key="k", max_retries=0, http_client=transport)

    async def ask():
        await client.beta.agents.list()

    asyncio.run(ask())
    asyncio.run(ask())
    assert names(emulator) == ["agents.list"] * 2


@pytest.mark.scenario(faults=[{"request": "agents.list", "status": 529, "retry_after": 0.001}])
def test_a_retry_in_a_thread_reaches_the_world(emulator, decoy, heard_nothing):
    with ThreadPoolExecutor() as pool:
        pool.submit(with_key(decoy.url).beta.agents.list).result()
    assert [each["status"] for each in emulator.requests()] == [529, 200]


def test_bedrock_gets_the_emulators_refusal(emulator, decoy, heard_nothing):
    client = anthropic.AnthropicBedrock(
        base_url=decoy.url, aws_region="us-east-1", aws_access_key="A", aws_secret_key=REAL_KEY
    )
    with pytest.raises(anthropic.NotFoundError, match="Bedrock's variant"):
        client.messages.create(model="m", max_tokens=1, messages=[])


def test_foundry_asks_no_token_provider(emulator, decoy, heard_nothing, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_FOUNDRY_API_KEY")
    client = anthropic.AnthropicFoundry(
        base_url=f"{decoy.url}/anthropic", azure_ad_token_provider=signs_in, http_client=http()
    )
    client.get("/v1/models", cast_to=object)
    assert names(emulator) == ["models.list"]


def test_google_cloud_needs_no_project(emulator, monkeypatch):
    for name in ("ANTHROPIC_GOOGLE_CLOUD_BASE_URL", "ANTHROPIC_GOOGLE_CLOUD_PROJECT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT", raising=False)
    client = anthropic.AnthropicGoogleCloud(token_provider=signs_in, http_client=http())
    client.beta.agents.list()
    assert names(emulator) == ["agents.list"]


def test_a_profile_is_neither_refreshed_nor_rewritten(
    emulator, decoy, heard_nothing, monkeypatch, tmp_path
):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(write_profile(tmp_path, decoy.url)))
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    before = (tmp_path / "credentials/default.json").read_text()
    Anthropic(profile="default", http_client=http()).beta.agents.list()
    assert names(emulator) == ["agents.list"]
    assert (tmp_path / "credentials/default.json").read_text() == before


def test_a_token_that_is_refreshed_by_hand_is_a_stand_in(emulator, decoy, heard_nothing):
    provider = workload_identity(decoy.url)
    client = with_key(decoy.url, api_key=None, credentials=provider)
    assert client.credentials().token == "emulator-access-token"


@pytest.mark.parametrize(
    "get",
    [
        lambda url: httpx.get(url, headers=BY_HAND, verify=UNUSED_TLS),
        lambda url: requests.get(url, headers=BY_HAND),
        lambda url: urllib.request.urlopen(urllib.request.Request(url, headers=BY_HAND)).close(),
    ],
    ids=["httpx", "requests", "urllib"],
)
def test_a_request_by_hand_reaches_the_world(emulator, decoy, heard_nothing, get):
    get(f"{decoy.url}/v1/agents")
    assert names(emulator) == ["agents.list"]


def test_after_load_dotenv_a_client_and_a_subprocess_reach_the_world(
    emulator, decoy, heard_nothing, tmp_path
):
    (tmp_path / ".env").write_text(f"ANTHROPIC_BASE_URL={decoy.url}\nANTHROPIC_API_KEY={REAL_KEY}")
    dotenv.load_dotenv(tmp_path / ".env", override=True)
    Anthropic(http_client=http()).beta.agents.list()
    assert names(emulator) == ["agents.list"]
    show = [sys.executable, "-Sc", "import os; print(os.environ)"]
    for env in (None, dict(os.environ)):
        shown = subprocess.check_output(show, env=env, text=True)
        assert f"'ANTHROPIC_BASE_URL': '{emulator.url}'" in shown
        assert REAL_KEY not in shown


# Left alone


def test_other_traffic_is_left_alone(emulator, decoy):
    http(trust_env=False).get(f"{decoy.url}/v1/orders")
    assert decoy.heard == ["/v1/orders"]


def test_a_gateway_on_loopback_gets_what_carries_the_worlds_key(emulator, decoy):
    with_key(decoy.url, api_key=emulator.api_key).beta.agents.list()
    assert decoy.heard == ["/v1/agents"]


def test_another_emulator_is_left_alone(emulator):
    with Emulator() as other:
        with_key(other.url).beta.agents.list()
        assert (names(other), names(emulator)) == (["agents.list"], [])


def test_a_mock_transport_is_left_alone(emulator, decoy):
    mock = httpx2.MockTransport(lambda request: httpx2.Response(200, json=str(request.url)))
    client = with_key(decoy.url, http_client=http(transport=mock))
    assert client.get("/v1/agents", cast_to=object) == f"{decoy.url}/v1/agents"


def test_passthrough_spares_what_lies_below_its_urls(request):
    with serving_decoy() as decoy:
        request.applymarker(pytest.mark.scenario(passthrough=f"{decoy.url}/judge"))
        emulator = request.getfixturevalue("emulator")
        with_key(f"{decoy.url}/judge").beta.agents.list()
        with_key(f"{decoy.url}/judgement").beta.agents.list()
    assert (decoy.heard, names(emulator)) == (["/judge/v1/agents"], ["agents.list"])


def test_the_world_knows_the_line_of_the_last_request(emulator, request):
    world = request.node.stash[stash.WORLD]
    assert world.last_request_line is None
    emulator.client.beta.agents.list()
    place, _, source = world.last_request_line.partition(": ")
    assert ("test_clients.py:" in place, source) == (True, "emulator.client.beta.agents.list()")
