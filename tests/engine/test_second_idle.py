"""A reply with a built-in and a custom call makes the service idle twice for the custom one."""

import pytest

from tests.harness.events import END, IDLE, RUN, START, THREAD_IDLE, of_type, result, types

WRITE = "{name: write, input: {file_path: /notes, content: x}}"


def calling(calls, config="CUSTOM"):
    return f"agents: {{a: {{config: {config}, script: [tool: [{calls}], say: Done]}}}}"


def listed(session, event_type="session.status_idle"):
    return [each["stop_reason"].get("event_ids") for each in session.events(type=event_type)]


@pytest.mark.parametrize(
    "calls", [f"{WRITE}, lookup", "lookup, bash", "lookup, web_search, lookup"]
)
def test_a_second_idle_names_the_same_calls_and_the_built_in_result_follows_the_answer(rig, calls):
    session = rig(calling(calls))
    assert session.types()[-9:] == [END, *IDLE, *RUN, *IDLE]
    assert listed(session) == [session.open_ids()] * 2
    events = session.send(*map(result, session.open_ids()))
    assert types(events)[-10:-5] == ["user.custom_tool_result", *RUN, "agent.tool_result", START]


@pytest.mark.parametrize(
    ("calls", "config"),
    [("lookup", "CUSTOM"), ("lookup, lookup", "CUSTOM"), ("bash, lookup", "ASKS")],
)
def test_without_an_allowed_built_in_call_there_is_one_idle(rig, calls, config):
    assert len(listed(rig(calling(calls, config)))) == 1


def test_a_child_idles_twice_too(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {child: x}]}
          child: {config: CUSTOM, script: [tool: [bash, lookup]]}
    """)
    idles = of_type(session.events("child"), THREAD_IDLE)
    assert [each["stop_reason"]["event_ids"] for each in idles] == [session.open_ids()] * 2


def test_the_second_idle_waits_for_no_watcher(rig):
    session = rig(calling("bash, lookup"), timing="patient")
    session.advance(1)
    assert len(listed(session)) == 2


def test_under_realistic_timing_the_running_events_come_300_ms_after_the_first_idle(rig):
    session = rig(calling("bash, lookup"), timing="realistic")
    while not listed(session):
        session.advance(0.01)
    assert (session.advance(0.28), types(session.advance(0.03))) == ([], RUN)
