from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.api import Api, refused
from tests.harness.events import CUSTOM_TOOL, message, texts


def saying(text, key="helper", more=""):
    return f"timing: instant\nagents: {{'{key}': {{script: [say: {text}]{more}}}}}"


def test_a_key_that_starts_with_emu_has_its_own_world_and_others_share_one(api):
    with Api(api.url, "one") as one, Api(api.url, "other") as other:
        agent = one.agent()
        assert other.beta.agents.retrieve(agent.id) == agent
        assert refused(api.beta.agents.retrieve, agent.id)[0] == 404


def test_health_needs_no_key(api):
    assert api.http.get("/_emulator/health", headers={"x-api-key": ""}).status_code == 200


def test_a_session_takes_the_named_scenario_else_the_latest_with_its_agent_else_a_wildcard(api):
    api.load(saying("First"), "first")
    api.load(saying("Second"), "second")
    api.load(saying("Any", "*"), "any")
    assert api.answer() == ["Second"]
    assert api.answer(metadata={"scenario": "any"}) == api.answer(api.agent("other").id) == ["Any"]
    api.control("scenarios/first/activate")
    assert api.answer() == ["First"]


def test_an_agent_without_an_entry_is_refused_with_the_nearest(api):
    api.load(saying("Hi", "helpers"))
    status, text = refused(api.session)
    assert status == 400
    assert text.startswith("emulator: ")
    assert 'the nearest is "helpers" at test:2' in text
    assert 'did you mean "test"?' in refused(api.session, metadata={"scenario": "tests"})[1]


def test_a_session_keeps_its_scenario_when_it_is_replaced(api):
    api.load(saying("Old"))
    session = api.session()
    api.load(saying("New"))
    api.send(session, message())
    assert (texts(api.history(session)), api.answer()) == (["Old"], ["New"])


def test_declared_agents_follow_the_chosen_scenario(api):
    for name in ("first", "second"):
        api.load(saying("Hi", more=f", id: my agent, config: {{system: {name}}}"), name)
    assert api.beta.agents.retrieve("my agent").system == "second"
    assert api.session("my agent", metadata={"scenario": "first"}).agent.system == "first"


def test_a_declared_coordinator_brings_the_agents_that_it_delegates_to(api):
    api.load_shipped("team")
    roster = api.beta.agents.retrieve("agent_lead").multiagent.agents
    assert [api.beta.agents.retrieve(member.id).name for member in roster] == ["reviewer", "tester"]
    assert api.beta.environments.retrieve("env_team").config.type == "cloud"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "agents: {helper: {script: [sya: Hi]}}",
            'test:1: unknown step "sya"; did you mean "say"?',
        ),
        (saying("Hi", more=", config: {model: gpt}"), "test:2: the API would refuse this"),
        ("extends: ../scenarios/team\nagents: {}", 'no scenario "../scenarios/team" to extend'),
        ("extends: team.yaml", 'give a name and not a path, such as "team"'),
        ("scenarios/team.yaml", 'expected a mapping with the key "agents"'),
    ],
)
def test_an_unsound_scenario_is_a_400_and_replaces_nothing(api, body, expected):
    api.load(saying("Kept"))
    status, text = refused(api.http.post, "/_emulator/scenarios?name=test", content=body)
    assert status == 400
    assert expected in text
    assert api.answer() == ["Kept"]


HELD = "timing: instant\nagents: {'*': {script: [hold: gate, say: Through]}}"


def test_waiting_for_a_hold_returns_once_a_thread_is_there(api):
    api.load(HELD)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.control, "holds/gate/wait")
        session = api.session(initial_events=[message()])
        assert waiting.result()["threads"] == [api.threads(session)["helper"].id]


@pytest.mark.parametrize(
    "shut", [lambda api: api.control("holds/gate/close"), lambda api: api.load(HELD)]
)
def test_a_released_hold_is_open_until_it_is_closed_or_loaded_again(api, shut):
    api.load(HELD)
    api.control("holds/gate/release")
    assert api.answer() == ["Through"]
    shut(api)
    assert api.answer() == []


def test_a_wait_that_times_out_says_who_waits_for_what(api):
    api.load("timing: instant\nagents: {'*': {script: [tool: lookup, hold: gate]}}")
    api.session(api.agent(tools=[CUSTOM_TOOL]).id, initial_events=[message()])
    status, text = refused(api.http.post, "/_emulator/holds/gate/wait", json={"timeout": 0})
    assert status == 408
    assert 'at test:2, waiting for a user.custom_tool_result for "lookup" (sevt_' in text


def test_an_unknown_hold_is_404_with_the_nearest(api):
    api.load(HELD)
    expected = 'emulator: no hold "gat"; did you mean "gate"?'
    assert refused(api.http.post, "/_emulator/holds/gat/release") == (404, expected)


def test_a_seed_fixes_the_ids_of_resources_too(api):
    def ids(world):
        world.load("seed: 3\n" + saying("Hi"))
        session = world.session(initial_events=[message()])
        return [session.agent.id, session.id, *(event["id"] for event in world.history(session))]

    with Api(api.url, api.key + "-twin") as twin:
        assert ids(api) == ids(twin)
    assert not set(ids(api)) & set(ids(api))  # Loading it again does not reuse any.


def test_a_session_for_an_unknown_agent_is_told_which_ids_exist(api):
    assert refused(api.session, "lead")[1].endswith("create it, or load a scenario with its id")
    api.load_shipped("team")
    assert 'agent_lead ("lead")' in refused(api.session, "lead")[1]


def test_updating_a_declared_agent_or_environment_does_not_reach_another_world(api):
    with Api(api.url, api.key + "-twin") as twin:
        for world in (api, twin):
            world.load_shipped("team")
        before = (
            twin.beta.agents.retrieve("agent_lead"),
            twin.beta.environments.retrieve("env_team"),
        )
        api.beta.agents.update("agent_lead", model="claude-opus-5", metadata={"k": "v"})
        api.beta.environments.update(
            "env_team", config={"type": "cloud", "packages": {"pip": ["x"]}}
        )
        assert (
            twin.beta.agents.retrieve("agent_lead"),
            twin.beta.environments.retrieve("env_team"),
        ) == before
