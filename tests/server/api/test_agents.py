import pytest

from tests.harness.api import MODEL, plain, refused
from tests.harness.events import ASKING_TOOLSET, CUSTOM_TOOL, TOOLSET

NO_URL_SOURCES = dict.fromkeys(["client_tool_results", "server_tool_results", "user_input"], "none")
SERVER = {"type": "url", "name": "docs", "url": "https://docs.example.com/mcp"}
MCP_TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "docs"}


def built_in(**config):
    return {"tools": [{**TOOLSET, "configs": [config]}]}


def test_a_new_agent_has_the_services_defaults(api):
    agent = plain(api.beta.agents.create(name="a", model=MODEL))
    assert agent.pop("created_at") == agent.pop("updated_at")
    assert agent == {
        "archived_at": None,
        "description": None,
        "execution_identity": {"type": "service_account"},
        "id": agent["id"],
        "mcp_servers": [],
        "metadata": {},
        "model": {"effort": {"type": "high"}, "id": MODEL, "speed": "standard"},
        "multiagent": None,
        "name": "a",
        "skills": [],
        "system": None,
        "tools": [],
        "type": "agent",
        "version": 1,
    }


@pytest.mark.parametrize(
    ("model", "effort"),
    [
        ("claude-opus-5-5", {"type": "medium"}),
        ("claude-haiku-4-5-20251001", None),
        ("claude-opus-9", {"type": "high"}),
        ({"id": MODEL, "effort": "low"}, {"type": "low"}),
    ],
)
def test_effort_defaults_by_model(api, model, effort):
    assert plain(api.agent(model=model).model).get("effort") == effort


def test_toolsets_come_back_resolved(api):
    ask = {"type": "always_ask"}
    tools = [
        {
            **ASKING_TOOLSET,
            "configs": [{"name": "web_fetch", "url_sources": {"user_input": "none"}}],
        },
        {**MCP_TOOLSET, "configs": [{"name": "find", "enabled": False}]},
        CUSTOM_TOOL,
    ]
    built, mcp, custom = plain(api.agent(tools=tools, mcp_servers=[SERVER]))["tools"]
    sources = {
        "client_tool_results": None,
        "server_tool_results": None,
        "user_input": {"type": "none"},
    }
    assert built["configs"] == [
        {
            "name": "web_fetch",
            "type": "web_fetch",
            "enabled": True,
            "permission_policy": ask,
            "url_sources": sources,
        }
    ]
    assert mcp["default_config"] == {"enabled": True, "permission_policy": ask}
    assert mcp["configs"] == [{"name": "find", "enabled": False, "permission_policy": ask}]
    assert custom == CUSTOM_TOOL


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"name": ""}, "name: value is required"),
        ({"system": "x" * 100_001}, "system: maximum string length is 100000"),
        ({"model": "claude-3-opus-20240229"}, "model is not supported"),
        ({"model": "claude-sonnet-4-20250514"}, "model is not supported"),
        ({"model": "other"}, '`model.id`: model "other": model is not supported'),
        ({"model": {"id": "claude-haiku-4-5", "speed": "fast"}}, "fast speed is not supported"),
        (
            {"metadata": {str(n): "" for n in range(17)}},
            "would have 17 entries, exceeding the maximum of 16",
        ),
        ({"metadata": {"k": "x" * 513}}, "invalid metadata"),
        (
            {"mcp_servers": [{**SERVER, "name": "x" * 256}]},
            "mcp_servers.0.name: maximum string length is 255",
        ),
        ({"mcp_servers": [SERVER]}, "mcp_servers [docs] declared but no mcp_toolset"),
        ({"tools": [MCP_TOOLSET]}, 'server "docs" which is not defined in mcp_servers'),
        ({"tools": [CUSTOM_TOOL, CUSTOM_TOOL]}, 'duplicate custom tool name "lookup"'),
        (
            {"tools": [{**CUSTOM_TOOL, "name": "mcp__x"}]},
            'tools.0.custom.name: custom tool name "mcp__x" uses',
        ),
        ({"tools": [{**CUSTOM_TOOL, "name": "ant__x"}]}, "reserved prefix"),
        (
            {"tools": [{**CUSTOM_TOOL, "name": f"t{n}"} for n in range(257)]},
            "exceed the maximum of 256",
        ),
        ({"tools": [{"type": "coordinator"}]}, 'tools[0].type: "coordinator" is not a valid value'),
        ({"skills": [{"type": "anthropic", "skill_id": "x"}]}, "`skill_id` `x` not found"),
        (built_in(name="web_fetch", url_sources=NO_URL_SOURCES), "url_sources: at least one"),
        (
            built_in(name="web_fetch", allowed_domains=[]),
            "allowed_domains: Empty list of domains is ambiguous",
        ),
        (
            built_in(name="web_fetch", allowed_domains=["a.com"], blocked_domains=["b.com"]),
            "Only one of",
        ),
        *[
            (
                built_in(name="web_fetch", blocked_domains=[domain]),
                "is not a plain public host name",
            )
            for domain in (
                "https://a.com",
                "*.a.com",
                "10.0.0.1",
                "intranet",
                "co.uk",
                "a.local",
                "a.com/x",
            )
        ],
    ],
)
def test_a_bad_agent_is_refused_and_not_created(api, fields, expected):
    status, message = refused(api.agent, **fields)
    assert status == 400
    assert expected in message
    assert api.beta.agents.list().data == []


def test_a_real_change_makes_a_version_and_an_idle_update_does_not(api):
    agent = api.agent(system="One", metadata={"kept": "1", "gone": "2"})
    assert api.beta.agents.update(agent.id, system="One").version == 1
    updated = api.beta.agents.update(agent.id, system="", tools=None, metadata={"gone": None})
    assert (updated.version, updated.system, updated.tools) == (2, None, [])
    assert (updated.name, updated.metadata) == (agent.name, {"kept": "1"})
    assert api.beta.agents.retrieve(agent.id, version=1) == agent
    assert [each.version for each in api.beta.agents.versions.list(agent.id, limit=1)] == [2, 1]
    assert refused(api.beta.agents.retrieve, agent.id, version=3) == (
        404,
        "Agent version not found.",
    )


def test_effort_is_kept_while_the_model_is(api):
    agent = api.agent(model={"id": MODEL, "effort": "max"})
    assert api.beta.agents.update(agent.id, model=MODEL).version == 1
    assert api.beta.agents.update(agent.id, model="claude-sonnet-5").model.effort.type == "high"


def test_a_stale_version_is_a_conflict_that_sdks_retry(api):
    response = api.http.post(f"/v1/agents/{api.agent().id}", json={"version": 2})
    assert response.status_code == 409
    assert response.json()["error"]["type"] == "invalid_request_error"
    assert "x-should-retry" not in response.headers


@pytest.mark.parametrize("field", ["name", "model"])
def test_name_and_model_cannot_be_cleared(api, field):
    status, message = refused(api.beta.agents.update, api.agent().id, **{field: None})
    assert (status, message) == (400, f"{field}: cannot be cleared")


def test_an_archived_agent_is_readable_hidden_and_frozen(api):
    agent = api.agent()
    archived = api.beta.agents.archive(agent.id)
    assert api.beta.agents.archive(agent.id) == api.beta.agents.retrieve(agent.id) == archived
    assert (archived.version, archived.updated_at) == (1, agent.updated_at)
    assert api.beta.agents.list().data == []
    assert api.beta.agents.list(include_archived=True).data == [archived]
    assert refused(api.beta.agents.update, agent.id, name="b") == (
        400,
        "Cannot modify archived agent",
    )


def test_a_malformed_id_is_400_an_unknown_one_404_and_there_is_no_delete(api):
    assert refused(api.beta.agents.retrieve, "a/b") == (400, "Invalid agent ID.")
    assert refused(api.beta.agents.retrieve, "agent_01" + "x" * 22)[0] == 404
    assert refused(api.http.delete, f"/v1/agents/{api.agent().id}")[0] == 404


def test_a_domain_may_end_in_a_slash_and_a_searched_one_may_have_a_plain_path(api):
    def create(name, domain):
        return api.agent(
            tools=[TOOLSET | {"configs": [{"name": name, "allowed_domains": [domain]}]}]
        )

    create("web_fetch", "example.com/")
    create("web_search", "example.com/blog/")
    assert refused(create, "web_fetch", "example.com//")[0] == 400
    for character in " ?#$,|^!":
        assert refused(create, "web_search", f"example.com/a{character}b")[0] == 400
