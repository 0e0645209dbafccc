"""The timeline of requests and events, and waiting for a request."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from emulator import EmulatorError, WaitTimeoutError
from tests.harness.api import read_until, refused
from tests.harness.events import message

TEAM = """
timing: instant
environments: [env]
agents:
  lead: {id: agent_lead, script: [delegate: {rev: Review}, say: <<reports.rev>>]}
  rev: {config: {name: Code Reviewer, tools: [{type: custom, name: diff, description: d,
        input_schema: {type: object}}]}, script: [tool: diff, report: Fine.]}
"""


def play(api, polls=0):
    session = api.sessions.create(agent="agent_lead", environment_id="env")
    with api.sessions.events.stream(session.id) as stream:
        api.send(session, message())
        call = read_until(stream, "agent.custom_tool_use")[-1]
        for _ in range(polls):
            api.sessions.retrieve(session.id)
        api.send(session, {"type": "user.custom_tool_result", "custom_tool_use_id": call["id"]})
    return session


def label(row):
    return (
        row["request"]["name"] if "request" in row else f"{row['thread']}: {row['event']['type']}"
    )


def test_requests_come_before_the_events_that_they_cause_and_each_event_comes_once(api, handle):
    api.load(TEAM)
    api.beta.agents.list()
    session = play(api)
    expected = [
        "sessions.create",
        "sessions.events.stream",
        "sessions.events.send",
        "lead: user.message",
        "Code Reviewer: agent.custom_tool_use",
        "sessions.events.send",
        "Code Reviewer: user.custom_tool_result",
        "lead: agent.message",
    ]
    assert [each for each in map(label, handle.timeline()) if each in expected] == expected
    assert [row for row in handle.timeline() if row["session"]] == handle.timeline()[1:]
    assert handle.timeline(session=session.id) == handle.timeline()[1:]


def test_the_normalized_form_is_the_same_in_every_run_and_keeps_what_refers_to_what(api, handle):
    api.load(TEAM)
    first, second = (handle.timeline(session=play(api, n).id, normalized=True) for n in (0, 3))
    assert first == second
    rows = {label(row): row for row in first}
    call, request = rows["Code Reviewer: agent.custom_tool_use"], rows["sessions.events.send"]
    assert (call["session"], call["event"]["id"]) == ("sesn_1", "sevt_1")
    assert request["request"]["path"] == "/v1/sessions/sesn_1/events"
    assert request["request"]["body"]["events"][0]["custom_tool_use_id"] == "sevt_1"
    assert rows["lead: agent.message"]["event"] == {
        "type": "agent.message",
        "content": [{"type": "text", "text": "Fine."}],
    }
    assert "_01" not in json.dumps(first)


def test_a_test_can_wait_for_the_second_stream(api, handle):
    session = api.session()
    api.sessions.events.stream(session.id).close()
    with pytest.raises(WaitTimeoutError, match=r'expected 2 "sessions.events.stream", and found 1'):
        handle.wait_for_request("sessions.events.stream", count=2, timeout=0)
    with ThreadPoolExecutor() as pool:
        wanted = {"count": 2, "session": session.id}
        second = pool.submit(handle.wait_for_request, "sessions.events.stream", **wanted)
        api.sessions.events.stream(api.session().id).close()
        with api.sessions.events.stream(session.id, event_deltas=["agent.message"]):
            assert "agent.message" in second.result()["query"]


def test_a_refused_request_ends_the_wait_too(api, handle):
    with ThreadPoolExecutor() as pool:
        entry = pool.submit(handle.wait_for_request, "sessions.retrieve", timeout=3600)
        with pytest.raises(WaitTimeoutError):  # By now, the other wait has begun too.
            handle.wait_for_request("sessions.list", timeout=0.02)
        refused(api.sessions.retrieve, "sesn_missing")
        assert entry.result(5)["status"] == 404


@pytest.mark.parametrize(
    ("method", "word", "problem"),
    [
        ("wait_for", "sessions.events.stream", "is a route, .* wait_for_request"),
        ("wait_for", "agent.mesage", 'did you mean "agent.message"'),
        ("wait_for", "status_idle", 'did you mean "session.status_idle"'),
        ("wait_for_request", "user.message", "is an event type, .* wait_for "),
        ("wait_for_request", "session.create", 'did you mean "sessions.create"'),
        ("sent", "sessions.create", "is a route"),
        ("requests", "user.message", "is an event type"),
    ],
)
def test_a_name_that_can_never_come_is_refused_at_once(handle, method, word, problem):
    with pytest.raises(EmulatorError, match=problem) as failure:
        getattr(handle, method)(word)
    assert not isinstance(failure.value, WaitTimeoutError)


def test_a_type_that_a_scenario_emits_can_be_waited_for(api, handle):
    api.load("{timing: instant, agents: {'*': {script: [emit: {type: agent.messages}]}}}")
    with pytest.raises(WaitTimeoutError):
        handle.wait_for("agent.messages", timeout=0)


def test_a_function_may_emit_any_type_but_a_near_miss_is_still_refused(api, handle):
    api.load("agents: {helper: {outside: true}}")
    with pytest.raises(WaitTimeoutError):
        handle.wait_for("billing.charged", timeout=0)
    with pytest.raises(EmulatorError, match="did you mean"):
        handle.wait_for("agent.mesage")


@pytest.mark.parametrize("name", ["rev", "Code Reviewer"])
def test_a_thread_goes_by_its_entrys_key_and_by_its_agents_name(api, handle, name):
    api.load(TEAM + f"faults: [{{stream: {name}, cut: error, message: Cut}}]")
    session = play(api)
    child = handle.thread(name)
    assert not child.is_primary
    with api.sessions.threads.events.stream(child.id, session_id=session.id) as stream:
        assert refused(list, stream)[1] == "Cut"
