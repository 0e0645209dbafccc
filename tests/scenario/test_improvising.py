"""Agents that have no script."""

import sys

import jsonschema
import pytest
from click.testing import CliRunner

from emulator.base.errors import ScenarioError
from emulator.cli import main
from tests.harness.clients import converse
from tests.harness.events import (
    ASKING_TOOLSET,
    CUSTOM_TOOL,
    TOOLSET,
    allow,
    deny,
    message,
    of_type,
    result,
    texts,
)
from tests.harness.rig import scenario_from

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "integer", "minimum": 100}, "note": {"type": "string"}},
    "required": ["id"],
}


def custom(name, schema=SCHEMA):
    return {"type": "custom", "name": name, "description": "A tool.", "input_schema": schema}


def improviser(*tools, script=("improvise",), **config):
    return {"agents": {"a": {"config": {"tools": tools, **config}, "script": script}}}


def calls(events):
    return [(e["name"], e["input"]) for e in events if e["type"].endswith("tool_use")]


def play_out(session):
    while waiting := session.session.open_calls:
        session.send(*((result if c.kind == "custom" else allow)(c.id) for c in waiting))
    return session


def test_a_team_that_the_client_created_is_exercised_whole(api, handle):
    handle.configure(improvise=True, timing="instant")
    members = [
        api.agent("writer", tools=[ASKING_TOOLSET, custom("save")]).id,
        api.agent("checker", tools=[TOOLSET, custom("lint"), custom("test")]).id,
    ]
    roster = {"type": "coordinator", "agents": members}
    lead = api.agent("lead", tools=[custom("ticket")], multiagent=roster)
    events = converse(api.client, api.session(lead.id).id)

    made = dict(calls(events))
    assert sorted(made) == ["bash", "lint", "save", "test", "ticket"]
    assert made.pop("bash") == {"command": "echo hello"}
    for arguments in made.values():
        jsonschema.validate(arguments, SCHEMA)
    assert texts(events) == [
        "ticket returned: 42\n"
        "writer reported: save returned: 42\nbash returned: ok\n"
        "checker reported: lint returned: 42\ntest returned: 42"
    ]
    assert handle.diagnosis()["errors"] == []


def test_without_the_setting_an_agent_with_no_scenario_echoes(api, handle):
    handle.configure(timing="instant")
    assert api.answer(api.agent(tools=[custom("save")]).id) == ["You said: Go"]


def test_the_setting_leaves_entries_their_scripts_and_plays_the_rest(api, handle):
    handle.configure(improvise=True, timing="instant")
    lead = {"id": "lead", "script": [{"delegate": {"b": "Work"}}, {"say": "<<reports.b>>"}]}
    handle.load({"agents": {"lead": lead}})
    assert api.answer("lead") == ["You said: Work"]
    assert api.answer(api.agent("stranger").id) == ["You said: Go"]


def test_a_scenario_that_improvises_needs_no_agents(api, handle):
    handle.load({"improvise": True, "timing": "instant"})
    session = api.session(api.agent("helper", tools=[CUSTOM_TOOL]).id)
    assert texts(converse(api.client, session.id)) == ["lookup returned: 42"]


def test_a_scenario_that_improvises_needs_no_entry_for_a_member():
    lead = {"agents": {"lead": {"script": [{"delegate": {"b": "Work"}}]}}}
    scenario_from(lead | {"improvise": True})
    with pytest.raises(ScenarioError, match='"b" has no entry'):
        scenario_from(lead)


def test_the_option_lets_a_served_script_delegate_to_an_agent_with_no_entry(tmp_path):
    (path := tmp_path / "team.yaml").write_text("agents: {lead: {script: [delegate: {b: Work}]}}")

    def status(*options):
        command = ["run", str(path), *options, "--", sys.executable, "-Sc", "pass"]
        return CliRunner().invoke(main, command).exit_code

    assert (status(), status("--improvise")) == (1, 0)


def test_members_and_copies_improvise_unless_they_have_an_entry(api, handle):
    agents = [api.agent("scripted").id, api.agent("unscripted").id, {"type": "self"}]
    lead = api.agent("lead", multiagent={"type": "coordinator", "agents": agents})
    entries = {"lead": {"script": ["improvise"]}, "scripted": {"script": [{"report": "Yes"}]}}
    handle.load({"agents": entries, "timing": "instant"})
    assert api.answer(lead.id) == [
        "scripted reported: Yes\nunscripted reported: You said: Go\nself reported: You said: Go"
    ]


def test_a_later_message_is_a_follow_up(rig):
    scenario = improviser(multiagent={"type": "coordinator", "agents": ["b"]})
    scenario["agents"]["b"] = {"script": ["improvise"]}
    session = rig(scenario)
    session.send(message("Again"))
    assert session.said() == ["b reported: You said: Go", "b reported: You said: Again"]
    assert len(session.threads("b")) == 1


def test_only_a_toolset_that_asks_is_called_and_with_a_tool_that_asks(rig):
    asks = {"permission_policy": {"type": "always_ask"}}
    configs = [{"name": "bash", "enabled": False, **asks}, {"name": "web_search", **asks}]
    policies = {"trusted": "always_allow", "asking": "always_ask", "judged": "auto"}
    toolsets = [
        {
            "type": "mcp_toolset",
            "mcp_server_name": name,
            "default_config": {"permission_policy": {"type": policy}},
        }
        for name, policy in policies.items()
    ]
    servers = [{"type": "url", "name": name, "url": "https://example.com"} for name in policies]
    session = rig(improviser(TOOLSET | {"configs": configs}, *toolsets, mcp_servers=servers))
    waiting = [(call.use.server, call.use.name) for call in session.session.open_calls]
    assert waiting == [(None, "web_search"), ("asking", "ping"), ("judged", "ping")]


def test_a_denial_and_an_error_are_said_and_the_script_goes_on(rig):
    session = rig(improviser(ASKING_TOOLSET, custom("save"), script=["improvise", {"say": "End"}]))
    session.send(result(*session.open_ids(), "Full", is_error=True))
    session.send(deny(*session.open_ids()))
    denial = "bash was denied: Permission to use bash has been rejected."
    assert session.said() == [f"save failed: Full\n{denial}", "End"]


def test_the_calls_are_the_same_in_every_run_and_vary_with_the_seed(rig):
    def run(**settings):
        scenario = improviser(ASKING_TOOLSET, custom("one"), custom("two"))
        return calls(play_out(rig(scenario, **settings)).events())

    assert run() == run()
    assert run(seed=3) == run(seed=3)
    runs = [run(seed=seed) for seed in range(1, 5)]
    assert all(sorted(name for name, _ in each) == ["bash", "one", "two"] for each in runs)
    assert len(set(map(str, runs))) == len(runs)


def test_a_schema_that_cannot_be_satisfied_is_an_error_and_nothing_is_called(rig):
    impossible = {"properties": {"n": {"enum": []}}, "required": ["n"]}
    session = rig(improviser(custom("fine"), custom("odd", impossible)), fails=True)
    assert 'the tool "odd": nothing was found that satisfies "enum" at input.n' in session.error
    assert of_type(session.events(), "agent.custom_tool_use") == []


def test_an_input_that_the_tool_may_refuse_comes_with_a_warning(api):
    api.control("settings", json={"improvise": True, "timing": "instant"})
    properties = {"report": {"type": "string", "format": "file-path"}}
    api.answer(api.agent(tools=[custom("read_it", SCHEMA | {"properties": properties})]).id)
    (warning,) = (w for w in api.look("diagnosis")["warnings"] if w["code"] == "guessed_input")
    assert '"read_it" may refuse its input: input.report is a plain word' in warning["message"]


def test_an_improvised_session_is_not_labelled_as_an_echo(api, handle):
    api.control("settings", json={"improvise": True})
    assert handle.diagnosis(session=api.session().id)["sessions"][0]["scenario"] == "improvised"
