import anthropic
import pytest

from tests.harness.api import plain, refused
from tests.harness.events import budget, message, outcome, system

NEW = "multiagent_20261001"
ON, OFF = {"type": "enabled"}, {"type": "disabled"}
DEFAULT = {**ON, "inline_agents": ON, "predefined_agents": []}


def updated(api, agent, **settings):
    return plain(api.beta.agents.update(agent.id, multiagent={"type": NEW, **settings}).multiagent)


def test_the_bare_type_has_all_three_settings(api):
    roster = plain(api.agent(multiagent={"type": NEW}).multiagent)
    assert roster == {"type": NEW, "advisor": OFF, "subagents": DEFAULT, "workflows": DEFAULT}


def test_an_update_merges_level_by_level_and_null_resets(api):
    member = api.agent()
    subagents = {**ON, "predefined_agents": [member.id]}
    agent = api.agent(multiagent={"type": NEW, "subagents": subagents, "workflows": OFF})
    merged = updated(api, agent, subagents={**ON, "inline_agents": OFF})
    assert (merged["subagents"]["predefined_agents"][0]["id"], merged["workflows"]) == (
        member.id,
        OFF,
    )
    assert api.session(agent.id).agent.multiagent.subagents.predefined_agents[0].name == "helper"
    assert (
        "cannot be empty"
        in refused(updated, api, agent, subagents={**ON, "predefined_agents": None})[1]
    )
    assert updated(api, agent, workflows=None)["workflows"] == DEFAULT
    updated(api, agent, subagents=OFF)
    assert updated(api, agent, subagents=ON)["subagents"] == DEFAULT


def test_a_coordinators_advisor_is_echoed_last_and_may_stand_alone(api):
    advisor = {"type": "advisor", "model": "claude-opus-5"}
    for members in ([], [api.agent().id]):
        agent = api.agent(multiagent={"type": "coordinator", "agents": [advisor, *members]})
        assert plain(api.session(agent.id).agent.multiagent)["agents"][len(members)] == advisor


@pytest.mark.parametrize(
    ("model", "advisor", "allowed"),
    [
        ("claude-haiku-4-5", "claude-sonnet-4-6", True),
        ("claude-haiku-4-5", "claude-haiku-4-5", False),
        ("claude-opus-4-6", "claude-sonnet-5", True),
        ("claude-sonnet-5", "claude-opus-4-6", False),
        ("claude-opus-5", "claude-opus-4-8", False),
    ],
)
def test_an_advisor_is_no_weaker_than_its_agent(api, model, advisor, allowed):
    body = {
        "name": "a",
        "model": model,
        "multiagent": {"type": NEW, "advisor": {**ON, "model": advisor}},
    }
    assert api.http.post("/v1/agents", json=body).status_code == (200 if allowed else 400)


def test_the_advisors_name_is_reserved(api):
    agents = [api.agent("anthropic.advisor").id, {"type": "advisor", "model": "claude-opus-5"}]
    assert "reserved" in refused(api.agent, multiagent={"type": "coordinator", "agents": agents})[1]


@pytest.mark.parametrize(
    ("model", "act", "code"),
    [
        (
            "claude-opus-9",
            lambda api, agent: api.session(agent, budget=budget(1)),
            "model_not_budgetable",
        ),
        (
            "claude-opus-4-7",
            lambda api, agent: api.session(agent, async_tools=ON),
            "async_tools_unsupported",
        ),
        (
            "claude-sonnet-5",
            lambda api, agent: api.send(api.session(agent), message(), system()),
            "model_does_not_support_mid_conversation_system",
        ),
    ],
)
def test_what_a_model_lacks_is_refused_with_its_code(api, model, act, code):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        act(api, api.agent(model=model).id)
    assert refusal.value.body["error"]["details"] == {"error_code": code}


@pytest.mark.parametrize(
    "fields",
    [
        *[{"budget": budget(amount)} for amount in ("0", "01", "1.5")],
        {"async_tools": None},
        {"initial_events": [outcome(), outcome()]},
        {"initial_events": [outcome(max_iterations=21)]},
    ],
)
def test_a_bad_option_leaves_no_session(api, fields):
    assert refused(api.session, **fields)[0] == 400
    assert api.sessions.list().data == []


def test_a_rubric_in_a_file_is_echoed_as_text(api):
    file = api.beta.files.upload(file=("rubric.md", b"Be short."))
    (echo,) = api.send(api.session(), outcome(rubric={"type": "file", "file_id": file.id}))
    assert plain(echo.rubric) == {"type": "text", "content": "Be short."}


def test_only_messages_and_thinking_can_be_previewed(api):
    assert (
        refused(api.sessions.events.stream, api.session().id, event_deltas=["agent.tool_use"])[0]
        == 400
    )
