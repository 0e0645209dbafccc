"""Playing an agent over HTTP, as the inspector or a kit in another language does."""

import pytest

from emulator.server.web import driver
from tests.harness.api import refused
from tests.harness.events import interrupt, message, of_type, result, texts

LOOKUP = {
    "type": "custom",
    "name": "lookup",
    "description": "Looks a city up.",
    "input_schema": {"properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]},
}
TEAM = f"""
timing: instant
agents:
  lead:
    id: lead
    outside: true
    config: {{tools: [{LOOKUP}], multiagent: {{type: coordinator, agents: [a, b]}}}}
  a: {{outside: true}}
  b: {{script: [report: Scripted]}}
"""


@pytest.fixture
def session(api):
    api.load(TEAM)
    return api.session("lead", initial_events=[message("Hello")])


def open_turns(api, **query):
    return {turn["name"]: turn for turn in api.look("turns", **query)["data"]}


def step(api, name, *steps):
    turn = open_turns(api)[name]
    return api.control(f"turns/{turn['id']}/steps", json={"steps": steps, "timeout": 0})


def test_a_waiting_turn_is_offered_with_what_its_agent_can_do(api, session):
    turn = open_turns(api)["lead"]
    assert (turn["state"], turn["message"], turn["session_id"]) == ("ready", "Hello", session.id)
    assert (turn["roster"], turn["threads"]) == (["a", "b"], [])
    assert [(t["name"], t["kind"], t["sample_input"]) for t in turn["tools"]] == [
        ("lookup", "custom", {"city": "Oslo"})
    ]
    assert api.sessions.retrieve(session.id).status == "running"
    assert "a step from outside" in api.look("threads")["data"][0]["waits_for"][0]


def test_open_turns_are_chosen_by_session_or_scenario(api, session):
    scenario = api.look("diagnosis")["sessions"][0]["scenario"]
    assert [*open_turns(api, session=session.id), *open_turns(api, session=scenario)] == 2 * [
        "lead"
    ]
    assert api.http.get("/_emulator/turns", params={"session": "nobody"}).status_code == 404


def test_a_turn_is_busy_until_its_call_is_answered_and_then_shows_the_result(api, session):
    turn = step(api, "lead", "think", {"tool": {"name": "lookup", "input": {"city": "Oslo"}}})
    assert (turn["state"], turn["results"]) == ("busy", [])
    again = api.http.post(f"/_emulator/turns/{turn['id']}/steps", json={"steps": ["think"]})
    assert (again.status_code, "is still busy" in again.text) == (409, True)

    (call,) = of_type(api.history(session), "agent.custom_tool_use")
    api.send(session, result(call["id"], "Cold"))
    turn = api.control(f"turns/{turn['id']}/wait")
    assert (turn["state"], turn["results"][0]["text"]) == ("ready", "Cold")
    assert api.control(f"turns/{turn['id']}/end")["state"] == "ended"
    assert api.sessions.retrieve(session.id).status == "idle"


def test_the_other_threads_go_on_while_a_person_decides(api, session):
    step(api, "lead", {"delegate": {"a": "One", "b": "Two"}})
    scripted = [{"ending": "reported", "text": "Scripted"}]
    assert open_turns(api)["lead"]["reports"] == {"a": [None], "b": scripted}
    assert step(api, "a", {"report": "By hand"})["state"] == "ended"
    turn = open_turns(api)["lead"]
    assert (turn["state"], turn["threads"]) == ("ready", ["a", "b"])
    assert turn["reports"]["a"][0]["text"] == "By hand"


def test_text_is_taken_literally(api, session):
    text = r"<<message>> \<< <<reports.a>>"
    step(api, "lead", {"say": text}, {"tool": {"name": "lookup", "input": {"city": "<<x.y>>"}}})
    history = api.history(session)
    assert texts(history) == [text]
    assert of_type(history, "agent.custom_tool_use")[0]["input"] == {"city": "<<x.y>>"}


@pytest.mark.parametrize(
    ("unsound", "problem"),
    [
        ({"sya": "Hi"}, 'it.ts:7: unknown step "sya"; did you mean "say"?'),
        ({"tool": {"name": "lookup", "input": 5}}, "it.ts:7 tool.input: expected a mapping"),
        (None, "it.ts:7: unknown step"),
    ],
)
def test_an_unsound_step_is_refused_with_those_before_it(api, session, unsound, problem):
    path = f"/_emulator/turns/{open_turns(api)['lead']['id']}/steps"
    body = {"steps": [{"say": "Early"}, unsound], "at": "it.ts:7"}
    status, text = refused(api.http.post, path, json=body)
    assert (status, problem in text) == (400, True), text
    assert (texts(api.history(session)), open_turns(api)["lead"]["state"]) == ([], "ready")


def test_a_step_that_an_interrupt_has_overtaken_is_told_so(api, session):
    turn = open_turns(api)["lead"]
    api.send(session, interrupt())
    late = api.control(f"turns/{turn['id']}/steps", json={"steps": [{"say": "Late"}]})
    assert (late["state"], texts(api.history(session)), open_turns(api)) == ("stopped", [], {})


def test_an_error_ends_the_turn_and_fails_the_test(api, session):
    turn = open_turns(api)["lead"]
    api.control(f"turns/{turn['id']}/end", json={"error": "TypeError: no", "at": "it.ts:9"})
    problem = 'it.ts:9: "lead" failed: TypeError: no'
    assert problem in of_type(api.history(session), "session.error")[0]["error"]["message"]
    assert problem in api.look("diagnosis")["errors"][0]["message"]


def test_a_scripted_agent_can_be_taken_over_and_handed_back_within_a_session(api):
    api.load("timing: instant\nagents: {helper: {script: [say: Scripted]}}")
    session = api.session()
    api.control("agents", json={"name": "helper", "by_hand": True})
    assert api.look("agents")["data"] == [{"name": "helper", "by_hand": True}]
    api.send(session, message())
    step(api, "helper", {"say": "By hand"})
    api.http.delete("/_emulator/agents/helper").raise_for_status()
    api.send(session, message())
    assert texts(api.history(session)) == ["By hand", "Scripted"]
    assert refused(api.http.post, "/_emulator/agents/helper/take")[0] == 404


def test_a_program_gets_each_turn_once(api, session):
    api.control("agents", json={"name": "lead"})
    first, second = (api.control("agents/lead/take", json={"timeout": 0})["turn"] for _ in range(2))
    assert (first["message"], first["agent"]["name"], second) == ("Hello", "lead", None)


def test_requests_stop_waiting_for_a_program_that_takes_no_step(api, session, monkeypatch):
    monkeypatch.setattr(driver, "_FUNCTION_SECONDS", 0.01)
    api.control("agents", json={"name": "lead"})
    assert api.sessions.retrieve(session.id).status == "running"
    monkeypatch.setattr(driver, "_FUNCTION_SECONDS", 3600)
    assert api.sessions.retrieve(session.id).status == "running"


def test_an_agent_that_the_api_would_refuse_is_not_taken_over(api):
    body = {"name": "a", "config": {"tools": 5}}
    status, text = refused(api.http.post, "/_emulator/agents", json=body)
    assert (status, "the API would refuse this" in text) == (400, True)
    assert api.look("agents")["data"] == []


def test_a_waiting_turn_is_stuck_only_once_nobody_is_debugging(rig):
    session = rig("agents: {a: {outside: true}}", stuck_after=10, fails=True)
    cursor, watchdog = session.watch(), session.world.watchdog
    watchdog.note_stream(session.record, cursor)
    watchdog.stand_down(25)
    session.pass_time(10)
    session.pass_time(10)
    assert cursor.error is None
    session.pass_time(10)
    assert "waiting for a step from outside: define its function" in cursor.error
