"""A request is refused for each of these, but a stored scenario goes on loading and playing."""

import json

import pytest

from emulator.world.scenarios.files import read_scenarios
from tests.harness.api import MODEL, refused
from tests.harness.events import CUSTOM_TOOL, TOOLSET

NO_URL_SOURCES = dict.fromkeys(["client_tool_results", "server_tool_results", "user_input"], "none")
PDF = {"type": "anthropic", "skill_id": "pdf"}
SOMEWHERE = {"type": "approximate"}


def web(name, **config):
    return {"tools": [{**TOOLSET, "configs": [{"name": name, **config}]}]}


def model(name, **config):
    return {"model": {"id": f"claude-{name}", **config}}


OVERRIDABLE = [
    ({"skills": [PDF, PDF]}, 'Agent has invalid configuration: duplicate skill_id "pdf"'),
    ({"skills": [PDF, {**PDF, "version": "20251013"}]}, 'duplicate skill_id "pdf"'),
    ({"skills": [{**PDF, "version": "1"}]}, "`skill_id` `pdf` version `1` not found"),
    ({"tools": [{**CUSTOM_TOOL, "name": "bash"}]}, '"bash" is the name of a built-in tool'),
    (web("web_fetch", url_sources=NO_URL_SOURCES), "url_sources: at least one"),
    (web("web_search", allowed_domains=["a.com", "A.com/"]), 'duplicate domain "a.com"'),
    (
        web("web_search", blocked_domains=["a.com/b?c"]),
        'blocked_domains.0: a path may not hold "?"',
    ),
    (web("web_search", user_location=SOMEWHERE), "user_location: at least one of city"),
    (
        web("web_search", user_location={**SOMEWHERE, "timezone": "Europe/Atlantis"}),
        '"Europe/Atlantis" is not a valid IANA timezone',
    ),
    (model("opsu-5"), 'did you mean "claude-opus-5"?'),
    (model("sonnet-4-5-20250929"), "this model was retired on 2026-11-30"),
    (model("opus-4-8", speed="fast"), "fast speed is not supported"),
    (model("sonnet-4-6", effort="xhigh"), 'effort "xhigh" is not supported'),
]
ADVISED = {"type": "coordinator", "agents": [{"type": "advisor", "model": MODEL}]}
WEAK_ADVISOR = ({**model("fable-5-2"), "multiagent": ADVISED}, "is not permitted as an advisor")


def scenario(config, script=({"say": "Hi"},)):
    agents = {"a": {"id": "a", "config": config, "script": script}}
    return json.dumps({"timing": "instant", "agents": agents})


@pytest.mark.parametrize(("config", "refusal"), [*OVERRIDABLE, WEAK_ADVISOR])
def test_a_declared_agent_plays_with_a_warning_where_a_request_is_refused(api, config, refusal):
    (warning,) = api.load(scenario(config))["warnings"]
    assert "the API would refuse this: " in warning
    assert refusal in warning
    assert api.answer("a") == ["Hi"]

    for status, text in (
        refused(api.agent, **config),
        refused(api.beta.agents.update, api.agent().id, **config),
        refused(api.beta.agents.update, "a", **config),
    ):
        assert (status, refusal in text) == (400, True)
    assert api.beta.agents.update("a", system="Only what a request sends is judged.").version == 2


def test_a_session_cannot_bring_in_what_an_agent_is_refused_for(api):
    agent, session = {"type": "agent_with_overrides", "id": api.agent().id}, api.session()
    for config, refusal in OVERRIDABLE:
        assert refusal in refused(api.session, agent | config)[1]
        if "tools" in config:
            assert refusal in refused(api.sessions.update, session.id, agent=config)[1]
    advised = agent | {"id": api.agent(multiagent=ADVISED).id}
    assert WEAK_ADVISOR[1] in refused(api.session, advised | model("fable-5-2"))[1]


def test_a_file_is_sound_and_its_warning_has_the_line(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "agents:\n"
        "  lead:\n"
        "    config:\n"
        "      system: Lead.\n"
        "      multiagent: {type: coordinator, agents: [one, two]}\n"
        "    script: []\n"
        "  one: {config: {name: twin}, script: []}\n"
        "  two: {config: {name: twin}, script: []}\n"
    )
    report = read_scenarios([tmp_path])
    assert (list(report.scenarios), report.errors) == (["a"], [])
    (warning,) = [each for each in report.warnings if "refuse" in each.message]
    assert warning.where.line == 5
    assert warning.message.endswith('duplicate multiagent name "twin"')


def test_the_advisor_that_a_script_implies_suits_the_agents_model(api):
    loaded = api.load(scenario(model("fable-5-2"), [{"advise": "Go on"}]))
    assert loaded["warnings"] == []
    assert api.session("a").agent.multiagent.agents[0].model == "claude-fable-5-2"
