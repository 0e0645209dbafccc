"""Where an agent's MCP servers may be."""

import pytest

from tests.harness.api import refused


def served_by(url):
    return {
        "mcp_servers": [{"type": "url", "name": "shop", "url": url}],
        "tools": [{"type": "mcp_toolset", "mcp_server_name": "shop"}],
    }


def test_a_server_needs_a_toolset(api):
    assert refused(api.agent, **served_by("https://mcp.example.com") | {"tools": []}) == (
        400,
        "Agent has invalid configuration: "
        "mcp_servers [shop] declared but no mcp_toolset in tools references them",
    )


@pytest.mark.parametrize("host", ["localhost:3000", "shop.localhost", "127.0.0.2", "[::1]:80"])
def test_a_server_on_loopback_is_a_warning(api, host):
    api.agent(**served_by(f"http://{host}/mcp"))
    (warning,) = api.look("diagnosis")["warnings"]
    assert warning["code"] == "local_mcp_server"
    assert "resolves to loopback" in warning["message"]


def test_an_update_of_a_session_is_warned_of_too(api):
    session = api.session(api.agent(**served_by("https://localhost.example.com")).id)
    assert api.warnings() == []
    api.sessions.update(session.id, agent=served_by("http://localhost"))
    assert api.warnings() == ["local_mcp_server"]


def test_an_update_cannot_add_a_host_that_the_environment_blocks(api):
    limited = {"type": "limited", "allowed_hosts": ["mcp.example.com"]}
    config = {"type": "cloud", "networking": limited}
    api.environment = api.beta.environments.create(name="limited", config=config)
    session, blocked = api.session(), served_by("https://mcp.example.org")
    refusal = refused(api.sessions.update, session.id, agent=blocked)
    assert refusal == (400, refused(api.session, api.agent(**blocked).id)[1])
    assert api.sessions.retrieve(session.id).agent.mcp_servers == []
    api.sessions.update(session.id, agent=served_by("https://mcp.example.com"))
