"""Who plays a locked agent, and what a scenario beside a lock adds."""

from pathlib import Path

import pytest

from tests.harness.clients import converse
from tests.harness.commands import invoke
from tests.harness.events import texts
from tests.harness.folders import write_files
from tests.harness.locks import write_shop


def calls(events):
    return [each["name"] for each in events if each["type"] == "agent.custom_tool_use"]


def play(api, agent_id):
    return converse(api.client, api.session(agent_id).id)


def test_a_locked_team_improvises_with_its_real_tools(api, shop):
    assert calls(play(api, "agent_lead")) == ["lookup"]
    assert api.warnings() == []


def test_an_entry_of_its_name_plays_a_locked_agent_and_the_rest_improvise(api, shop):
    script = [{"delegate": {"clerk": "Look."}}, {"say": "Scripted."}]
    shop.load({"timing": "instant", "agents": {"Shop lead": {"script": script}}})
    events = play(api, "agent_lead")
    assert (calls(events), texts(events)) == (["lookup"], ["Scripted."])
    assert calls(play(api, "agent_clerk")) == ["lookup"]


def test_an_improvising_coordinator_delegates_to_a_member_that_has_an_entry(api, shop):
    call = {"tool": {"name": "lookup", "input": {"sku": 7}}}
    shop.load({"timing": "instant", "agents": {"clerk": {"script": [call, {"report": "Seven."}]}}})
    shop.load({"name": "later", "agents": {"other": {"script": ["think"]}}})
    inputs = [each["input"] for each in play(api, "agent_lead") if "input" in each]
    assert inputs == [{"sku": 7}]


def test_the_inspector_starts_an_entry_with_the_locked_agent_of_its_name(api, shop):
    api.load("agents: {clerk: {script: [think]}}")
    params = api.control("inspector/prepare", json={"scenario": "test", "entry": "clerk"})
    assert params["agent"] == "agent_clerk"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("key", ["clerk", "another name"])
def test_an_entry_with_a_locked_id_changes_only_what_it_states(api, shop, key):
    entry = {"id": "agent_clerk", "config": {"system": "Test."}, "script": [{"tool": "lookup"}]}
    shop.load({"timing": "instant", "agents": {key: entry}})
    clerk = api.beta.agents.retrieve("agent_clerk")
    assert (clerk.version, clerk.system) == (2, "Test.")
    assert calls(play(api, "agent_clerk")) == ["lookup"]


@pytest.mark.parametrize("keys", [{}, {"id": "agent_clerk"}])
def test_a_function_plays_a_locked_agent_with_its_real_tools(api, shop, keys):
    shop.agent("clerk", **keys)(lambda turn: turn.tool("lookup"))
    assert calls(play(api, "agent_clerk")) == ["lookup"]
    assert api.beta.agents.retrieve("agent_clerk").version == 2


def test_a_scenario_declares_an_id_that_only_the_application_knows(api, shop):
    write_files(Path("extra"), {"ids.yaml": "vaults: [vlt_hard_coded]"})
    shop.load("extra")
    session = api.session("agent_clerk", vault_ids=["vlt_hard_coded"])
    assert calls(converse(api.client, session.id)) == ["lookup"]


def test_a_scenario_may_delegate_to_a_locked_agent_in_whichever_order_they_are_named():
    write_shop()
    Path("s.yaml").write_text("agents: {Shop lead: {script: [delegate: {clerk: Look.}]}}")
    assert invoke("check", "s.yaml", ".").stdout.endswith("1 lock and 1 scenario are sound\n")
    assert invoke("check", "s.yaml").exit_code == 1


def test_check_warns_of_a_call_to_a_tool_that_the_locked_agent_lacks():
    write_shop()
    Path("s.yaml").write_text("agents: {clerk: {script: [tool: lookup, tool: bash]}}")
    warning, _summary, _verdict = invoke("check", ".", "s.yaml").stdout.splitlines()
    assert warning.endswith('"clerk" has no tool "bash"; list it under "tools" in agents/clerk.md')


def test_a_markdown_config_brings_its_prompt_its_skills_and_its_roster(api, handle):
    write_shop()
    entry = {"id": "lead", "config": "agents/lead.md", "script": [{"delegate": {"clerk": "Go."}}]}
    handle.load({"timing": "instant", "agents": {"lead": entry}})
    lead = api.beta.agents.retrieve("lead")
    assert (lead.name, lead.system[:5], len(lead.skills)) == ("Shop lead", "Lead.", 1)
    assert calls(play(api, "lead")) == ["lookup"]


def test_a_function_takes_a_markdown_config_too(api, handle):
    write_shop()
    handle.agent("Shop lead", id="lead", config="agents/lead.md")(
        lambda turn: turn.delegate({"clerk": "Go."})
    )
    handle.agent("clerk", config="agents/clerk.md")(lambda turn: turn.tool("lookup"))
    assert calls(play(api, "lead")) == ["lookup"]
