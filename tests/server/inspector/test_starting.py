"""What the page offers to start, and what it makes for that."""

import pytest

from tests.harness.api import SCENARIOS, refused
from tests.harness.events import allow, message, of_type, result, texts


def offers(api):
    world = api.look("inspector/feed", world=api.key)["world"]
    return {each["name"]: [lead["key"] for lead in each["leads"]] for each in world["scenarios"]}


def start(api, scenario, entry, text="Go"):
    params = api.control("inspector/prepare", json={"scenario": scenario, "entry": entry})
    return api.sessions.create(**params, initial_events=[message(text)])


@pytest.fixture(autouse=True)
def instant(api):
    api.control("settings", json={"timing": "instant"})


def test_all_that_is_offered_for_the_shipped_scenarios_plays_without_an_error(api):
    names = sorted(path.stem for path in SCENARIOS.glob("*.yaml"))
    api.load_shipped("team", *names)
    offered = offers(api)
    assert sorted(offered) == names
    for scenario, (lead,) in offered.items():
        start(api, scenario, lead, "refuse" if scenario == "endings" else "Go")
    diagnosis = api.look("diagnosis")
    assert [each["scenario"] for each in diagnosis["sessions"]] == list(offered)
    assert diagnosis["errors"] == []


def test_an_agent_that_the_client_would_create_is_made_with_the_team_and_tools_of_its_script(api):
    api.load("""
    agents:
      lead: {script: [delegate: {helper: Look}, say: <<reports.helper>>]}
      helper:
        script:
          - tool: {name: search, server: docs}
          - tool: {name: bash, if_denied: [report: Denied]}
          - tool: {name: lookup, as: found}
          - report: <<found>>
    """)
    assert offers(api) == {"test": ["lead"]}
    session = start(api, "test", "lead")
    api.send(session, allow(of_type(api.history(session), "agent.tool_use")[0]["id"]))
    api.send(session, result(of_type(api.history(session), "agent.custom_tool_use")[0]["id"]))
    assert texts(api.history(session)) == ["42"]


def test_the_environment_is_the_scenarios_own_or_else_one_in_the_cloud(api):
    api.load_shipped("self_hosted", "single_agent")
    assert start(api, "self_hosted", "builder").environment_id == "env_own"
    first, second = (start(api, "single_agent", "*").environment_id for _ in range(2))
    assert (first, api.beta.environments.retrieve(first).config.type) == (second, "cloud")


def test_a_scenario_is_started_whatever_it_or_another_would_match(api):
    api.load("match: {message: never}\nagents: {lead: {script: [say: Chosen]}}", "chosen")
    api.load("match: {message: Go}\nagents: {lead: {script: [say: Matched]}}", "matching")
    assert texts(api.history(start(api, "chosen", "lead"))) == ["Chosen"]


def test_the_files_that_the_scenario_declares_are_mounted(api):
    api.load_shipped("files_and_outputs")
    (answer,) = texts(api.history(start(api, "files_and_outputs", "analyst")))
    assert "Oslo,14" in answer


def test_with_no_scenario_the_echo_and_the_clients_own_agents_are_offered(api):
    assert texts(api.history(start(api, "echo", "*"))) == ["You said: Go"]
    agent = api.agent("mine")
    world = api.look("inspector/feed", world=api.key)["world"]
    assert world["agents"] == [{"id": agent.id, "name": "mine"}]


def test_an_unknown_entry_is_refused_with_the_nearest(api):
    api.load_shipped("team")
    choice = {"scenario": "team", "entry": "laed"}
    status, text = refused(api.http.post, "/_emulator/inspector/prepare", json=choice)
    assert (status, '"lead"' in text) == (404, True)


def test_a_scenario_of_side_calls_alone_is_not_offered(api):
    api.load("messages: [say: A title]", "side")
    assert offers(api) == {"echo": ["*"]}
    assert texts(api.history(start(api, "echo", "*"))) == ["You said: Go"]
    api.load_shipped("team")
    assert offers(api) == {"team": ["lead"]}
