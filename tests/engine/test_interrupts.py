import pytest

from emulator.base.errors import ApiError
from emulator.judging.checks import loose_ends
from tests.harness.events import (
    END,
    IDLE,
    RECEIVED,
    RUN,
    TERMINATED,
    THREAD_IDLE,
    allow,
    interrupt,
    message,
    result,
    system,
    text,
    texts,
    types,
)
from tests.harness.teams import TEAM

INTERRUPTED = "Tool execution was interrupted before completion. Please retry."


def statuses(session):
    return {thread.name: thread.status for thread in session.session.threads.values()}


def test_an_interrupt_without_a_thread_id_stops_every_thread(rig):
    session = rig(TEAM)
    events = session.send(interrupt())
    assert types(events) == ["user.interrupt", THREAD_IDLE, THREAD_IDLE, *IDLE[1:]]
    assert set(statuses(session).values()) == {"idle"}
    assert session.stop_reason == {"type": "end_turn"}
    assert session.release("busy") == []
    assert "dropped_turn" not in session.warnings


def test_an_interrupt_with_a_thread_id_stops_only_that_thread(rig):
    session = rig(TEAM)
    events = session.send(interrupt(session.thread("blocked").id))
    assert types(events) == [THREAD_IDLE]
    assert statuses(session)["busy"] == "running"


def test_a_blocked_child_closes_its_calls_and_idles_without_a_model_request(rig):
    session = rig(TEAM)
    before, calls = len(session.events("blocked")), session.open_ids("blocked")
    session.send(interrupt(session.thread("blocked").id))
    events = session.events("blocked")[before:]
    assert types(events) == [
        "agent.tool_result",
        "agent.tool_result",
        "user.interrupt",
        THREAD_IDLE,
    ]
    closed = [(event["tool_use_id"], event["is_error"], text(event)) for event in events[:2]]
    assert closed == [(call, True, INTERRUPTED) for call in calls]
    assert events[-1]["stop_reason"] == {"type": "end_turn"}


@pytest.mark.parametrize("named", [True, False])
def test_an_idle_child_is_untouched(rig, named):
    session = rig(TEAM)
    before = session.events("done")
    session.send(interrupt(session.thread("done").id if named else None))
    assert session.events("done") == before


def test_an_archived_child_is_skipped_but_cannot_be_named(rig):
    session = rig(TEAM)
    session.archive("done")
    with pytest.raises(ApiError, match="is terminated"):
        session.send(interrupt(session.thread("done").id))
    session.send(interrupt())
    assert session.types("done")[-1] == TERMINATED


def test_an_interrupted_child_counts_as_done_with_an_empty_report(rig):
    session = rig(TEAM)
    session.send(interrupt(session.thread("blocked").id))
    assert texts(session.release("busy")) == ["[Busy] []"]


def test_an_interrupted_child_wakes_nobody_so_the_waiting_turn_is_dropped(rig):
    session = rig(TEAM)
    session.send(interrupt(session.thread("blocked").id))
    assert types(session.send(interrupt(session.thread("busy").id))) == IDLE
    assert session.said() == []
    assert session.warnings == ["dropped_turn"]


def test_naming_the_primary_drops_its_turn_and_leaves_the_children_running(rig):
    session = rig(TEAM)
    session.send(interrupt(session.thread().id), interrupt(session.thread("blocked").id))
    assert statuses(session)["busy"] == "running"
    assert texts(session.release("busy"), RECEIVED) == ["Busy"]
    assert session.said() == []


def test_interrupting_an_idle_session_brings_no_idle_and_no_usage(rig):
    session = rig("agents: {a: {script: []}}")
    assert types(session.send(interrupt())) == ["user.interrupt"]
    assert set(session.echoes[0]) == {"id", "type"}


def test_an_interrupt_overtakes_a_queued_message(rig):
    session = rig("agents: {a: {turns: [{script: [hold: h]}, {script: [say: <<message>>]}]}}")
    session.send(message("Queued"))
    assert types(session.send(interrupt()))[:8] == [
        END,
        "user.interrupt",
        *IDLE,
        *RUN,
        "user.message",
    ]


def test_a_thread_that_awaits_its_start_is_interrupted_like_a_running_one(rig):
    session = rig("agents: {a: {script: [say: Never]}}", timing="patient")
    assert types(session.send(interrupt())) == [*RUN, "user.message", "user.interrupt", *IDLE]
    assert session.advance(5) == []


def test_a_queued_report_is_still_received_when_the_coordinator_is_interrupted(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {agent: child, task: x, wait: false}, hold: h]}
          child: {script: []}
    """)
    assert types(session.send(interrupt())) == [END, RECEIVED, "user.interrupt", *IDLE]


def test_an_answer_after_the_interrupt_has_no_effect(rig):
    session = rig(TEAM)
    ask, custom = session.open_ids()
    session.send(interrupt())
    assert session.send(allow(ask), result(custom)) == []


def test_another_sessions_thread_is_not_found(rig):
    other = rig(TEAM).thread("busy").id
    with pytest.raises(ApiError, match=f"Thread not found: {other}") as refusal:
        rig(TEAM).send(interrupt(other))
    assert refusal.value.status == 404


def test_an_interrupt_ends_with_end_turn_whatever_the_primary_last_stopped_for(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {agent: busy, task: x, wait: false}, refuse]}
          busy: {script: [hold: h]}
    """)
    session.send(interrupt())
    assert session.stop_reason == {"type": "end_turn"}


def test_an_overtaken_system_message_is_logged_and_starts_no_turn(rig):
    session = rig("agents: {a: {script: [hold: h]}}")
    session.send(system())
    assert types(session.send(interrupt())) == [END, "user.interrupt", *IDLE, "system.message"]


@pytest.mark.parametrize("is_behind", [True, False])
def test_a_confirmation_is_dropped_only_if_it_is_queued_behind_an_earlier_call(rig, is_behind):
    session = rig("agents: {a: {config: ASKS, script: [tool: [bash, bash]]}}")
    cursor = session.watch()
    stored = types(session.send(allow(session.open_ids()[is_behind]), interrupt()))
    assert stored[:3].count("agent.tool_result") == 2
    assert ("user.tool_confirmation" in stored) is not is_behind
    assert ([event.type for event in cursor.read(99)], session.session.traffic.queue) == (
        stored,
        [],
    )


SLOW = {"slow_interrupt": 30}
TWO_TURNS = "agents: {a: {turns: [script: [hold: h, say: Stopped], script: [say: Next]]}}"


def test_a_slow_interrupt_stays_queued_while_the_session_runs_on(rig):
    session = rig(TEAM, quirks=SLOW)
    assert session.send(interrupt()) + session.release("busy") + session.advance(29) == []
    assert [event.type for event in session.session.traffic.queue] == ["user.interrupt"]
    with pytest.raises(ApiError, match='its status is "running"'):
        session.world.sessions.archive(session.record)
    assert types(session.advance(1)) == types(rig(TEAM).send(interrupt()))


def test_a_message_after_a_slow_interrupt_starts_the_next_turn(rig):
    session = rig(TWO_TURNS, quirks=SLOW)
    assert session.send(interrupt(), message()) == []
    assert types(session.advance(30)) == types(rig(TWO_TURNS).send(interrupt(), message()))
    assert session.said() == ["Next"]


def test_an_interrupt_is_never_slow_for_a_thread_that_waits_for_the_client(rig):
    session = rig(TEAM, quirks=SLOW)
    assert THREAD_IDLE in types(session.send(interrupt(session.thread("blocked").id)))


def test_what_a_slow_interrupt_will_stop_is_no_loose_end(rig):
    session = rig(TEAM, quirks=SLOW)
    session.send(interrupt(session.thread("busy").id))
    assert [each.code for each in loose_ends(session.session)] == ["unanswered_call"] * 2
    session.send(interrupt())
    assert list(loose_ends(session.session)) == []
