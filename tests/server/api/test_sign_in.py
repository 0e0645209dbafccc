"""Every way in which an SDK signs in."""

import json
import time

import anthropic
import pytest

from tests.harness.api import HEADERS


def test_a_workloads_identity_is_exchanged_for_a_token_that_works(server):
    identity = anthropic.WorkloadIdentityCredentials(
        identity_token_provider=lambda: "jwt", federation_rule_id="rule", organization_id="org"
    )
    with anthropic.Anthropic(credentials=identity, base_url=server.url) as client:
        assert client.beta.models.list().data


def test_a_refreshed_profile_keeps_its_refresh_token_and_signs_in_again_for_real_work(
    server, tmp_path
):
    saved = tmp_path / "credentials.json"
    saved.write_text(json.dumps({"access_token": "old", "refresh_token": "real", "expires_at": 1}))
    saved.chmod(0o600)
    how = {"type": "user_oauth", "client_id": "cli", "credentials_path": str(saved)}
    config = {"authentication": how, "base_url": server.url}
    with anthropic.Anthropic(config=config, base_url=server.url) as client:
        assert client.beta.models.list().data
    after = json.loads(saved.read_text())
    assert (after["access_token"], after["refresh_token"]) == ("emulator-access-token", "real")
    assert after["expires_at"] <= time.time() + 1


def test_the_access_key_of_a_sigv4_signature_names_the_world(api):
    agent = api.agent()
    scope = f"{api.key}/20261230/us-east-1/aws-external-anthropic/aws4_request"
    signed = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=00"
    request = api.http.build_request("GET", f"{api.url}/v1/agents/{agent.id}", headers=HEADERS)
    request.headers.pop("x-api-key", None)
    request.headers["authorization"] = signed
    assert api.http.send(request).status_code == 200


def test_the_platforms_with_an_api_of_their_own_are_told_that_it_is_not_emulated(api):
    ask = {"model": "claude-opus-5", "max_tokens": 1, "messages": []}
    bedrock = anthropic.AnthropicBedrock(api_key=api.key, aws_region="r", base_url=api.url)
    vertex = anthropic.AnthropicVertex(
        access_token=api.key, region="r", project_id="p", base_url=api.url
    )
    with bedrock, vertex:
        with pytest.raises(anthropic.NotFoundError, match=r"Bedrock.*is not emulated"):
            bedrock.beta.agents.list()
        with pytest.raises(anthropic.NotFoundError, match=r"Bedrock.*is not emulated"):
            bedrock.messages.create(**ask)
        with pytest.raises(anthropic.NotFoundError, match=r"Vertex AI.*is not emulated"):
            vertex.messages.create(**ask)
