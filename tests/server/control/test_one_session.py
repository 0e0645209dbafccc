"""Faults, lists and diagnoses of one session among several."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from emulator import EmulatorError, WaitTimeoutError
from tests.harness.api import read_until, refused
from tests.harness.events import message, texts

SCENARIO = """
timing: instant
agents:
  '*':
    turns:
      - {when: hello, script: [say: Hi]}
      - {when: wait, script: [hold: gate]}
"""
FAILS = {"request": "sessions.retrieve", "status": 500}


@pytest.fixture
def pair(api):
    api.load(SCENARIO)
    agent = api.agent().id
    return api.session(agent), api.session(agent)


def works(api, session):
    return api.http.get(f"/v1/sessions/{session.id}").is_success


def test_a_fault_for_one_session_is_not_used_up_by_another(api, handle, pair):
    mine, other = pair
    handle.fault(session=mine.id, **FAILS)
    assert [w for w in handle.diagnosis(session=other.id)["warnings"] if "fault" in w["code"]] == []
    assert "unused_fault" in handle.report(session=mine.id)
    assert [works(api, each) for each in (other, mine, mine)] == [True, False, True]


def test_a_fault_that_could_never_reach_its_session_is_refused(handle, pair):
    with pytest.raises(EmulatorError, match="list is no request to one session"):
        handle.fault(session=pair[0].id, request="agents.list", status=500)
    with pytest.raises(EmulatorError, match='no session or scenario "sesn_x"'):
        handle.fault(session="sesn_x", **FAILS)


@pytest.mark.parametrize("end", ["release", "clear"])
def test_an_outage_can_be_ended_for_one_session_and_then_for_all(api, handle, pair, end):
    def finish(**scope):
        handle.release("back", **scope) if end == "release" else handle.clear_faults(**scope)

    handle.fault(until="back", **FAILS)
    assert not works(api, pair[1])
    finish(session=pair[0].id)
    assert [works(api, each) for each in pair] == [True, False]
    assert "lasts until" in handle.report(session=pair[1].id)
    assert "lasts until" not in handle.report(session=pair[0].id)
    finish()
    assert works(api, pair[1])


def test_clearing_resumes_a_stalled_stream_and_leaves_no_warning(api, handle, pair):
    handle.fault(stream="primary", cut="stall", after="user.message")
    handle.fault(**FAILS)
    with api.sessions.events.stream(pair[0].id) as stream:
        api.send(pair[0], message("hello"))
        read_until(stream, "user.message")
        handle.clear_faults()
        assert texts(read_until(stream)) == ["Hi"]
    assert "unused_fault" not in api.warnings()


def test_unloading_takes_the_faults_away_and_lets_the_sessions_play_on(api, handle, pair):
    handle.fault(session="test", **FAILS)
    handle.unload("test")
    assert works(api, pair[0])
    api.send(pair[0], message("hello"))
    assert texts(api.history(pair[0])) == ["Hi"]
    assert handle.diagnosis(session=api.session().id)["sessions"][0]["scenario"] == "echo"


def test_lists_and_diagnoses_show_only_that_session(api, handle, pair):
    mine, other = pair
    api.send(mine, message("hello"))
    api.send(other, message("no turn takes this"))
    api.send(other, message("wait"))
    refused(api.sessions.archive, other.id)

    assert handle.sent(session=mine.id) == [message("hello")]
    assert [each["name"] for each in handle.requests(session=mine.id)] == [
        "sessions.create",
        "sessions.events.send",
    ]
    sound, broken = (handle.diagnosis(session=each.id) for each in pair)
    assert [each["id"] for each in sound["sessions"]] == [mine.id]
    assert (sound["errors"], sound["warnings"]) == ([], [])
    assert [each["code"] for each in broken["errors"] + broken["warnings"]] == [
        "scenario_error",
        "left_running",
    ]
    assert other.id not in handle.report(session=mine.id)
    assert "refused POST" in handle.report(session=other.id)
    assert len(handle.sent(session="test")) == 3


@pytest.mark.parametrize("method", ["sent", "requests", "diagnosis", "report", "timeline"])
def test_an_unknown_session_is_refused_rather_than_found_empty(handle, method):
    with pytest.raises(EmulatorError, match='no session or scenario "sesn_x"'):
        getattr(handle, method)(session="sesn_x")


def get_stuck(api, handle):
    handle.configure(stuck_after=0.01)
    session = api.session(initial_events=[message("wait")])
    with api.sessions.events.stream(session.id) as stream:
        assert "stuck" in refused(read_until, stream)[1]


@pytest.mark.parametrize("fault", [{"delay": "1h"}, {"until": "back"}])
def test_a_stuck_session_does_not_end_what_a_fault_does_to_another(api, handle, pair, fault):
    handle.fault(request="sessions.retrieve", **fault)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(works, api, pair[0])
        handle.wait_for_request("sessions.retrieve")
        get_stuck(api, handle)
        assert handle.requests("sessions.retrieve")[0]["status"] is None
        handle.advance(3600) if "delay" in fault else handle.release("back")
        assert reply.result()


def test_a_stuck_session_does_not_end_a_wait_for_another(api, handle, pair):
    with ThreadPoolExecutor() as pool:
        said = pool.submit(handle.wait_for, "agent.message", session=pair[0].id)
        with pytest.raises(WaitTimeoutError):  # By now, the other wait has begun too.
            handle.wait_for("agent.message", session=pair[1].id, timeout=0.02)
        get_stuck(api, handle)
        api.send(pair[0], message("hello"))
        assert texts([said.result()]) == ["Hi"]


def test_configuring_leaves_the_sessions_that_exist_as_they_are(api, handle, pair):
    handle.configure(quirks="all", timing="realistic")
    with api.sessions.events.stream(pair[0].id) as stream:
        api.send(pair[0], message("hello"))
        events = read_until(stream)
    assert api.history(pair[0], limit=100) == events
    assert len(api.sessions.events.list(pair[0].id).data) == len(events) > 5
    assert api.sessions.retrieve(pair[0].id).status == "idle"
