import pytest

from emulator.base.clock import parse_time
from emulator.engine import pauses
from tests.harness.events import RECEIVED, RUN, RUNNING, allow, message, texts

SOLO = "agents: {a: {script: [say: Hello]}}"
PAIR = """
agents:
  lead:
    turns:
      - script: [delegate: {child: x}, say: Done]
      - script: [follow_up: {child: y}, say: Again]
  child: {script: []}
"""


def read(session, name=None):
    session.patience.note_read(session.thread(name))
    session.run()


def test_a_patient_agent_counts_as_running_and_starts_when_its_stream_opens(rig):
    session = rig(SOLO, timing="patient")
    assert (session.session.status, session.events()) == ("running", [])
    assert [event.type for event in session.watch().read(2)] == RUN


def test_a_patient_agent_starts_at_the_second_read(rig):
    session = rig(SOLO, timing="patient")
    read(session)
    assert session.said() == []
    read(session)
    assert session.said() == ["Hello"]


def test_a_patient_agent_starts_after_the_grace(rig):
    session = rig(SOLO, timing="patient")
    assert session.advance(0.99) == []
    assert texts(session.advance(0.01)) == ["Hello"]


def test_under_instant_timing_a_late_stream_misses_the_turn(rig):
    session = rig(SOLO)
    assert session.said() == ["Hello"]
    assert not session.watch().has_unread


@pytest.mark.parametrize("more", ["", ", follow_up: {child: y}"])
def test_a_new_child_waits_for_nobody_and_its_late_stream_misses_nothing(rig, more):
    session = rig(PAIR.replace("{child: x}", "{child: x}" + more), timing="patient")
    session.watch()
    assert session.said() == ["Done"]
    assert [event.data for event in session.watch("child").read(99)] == session.events("child")


def test_with_a_stated_grace_a_new_child_waits_for_its_stream(rig):
    session = rig(PAIR, timing={"mode": "patient", "child_grace": "250ms"})
    session.watch()
    assert session.events("child") == []
    assert session.watch("child").read(1)[0].type == RUNNING
    assert session.said() == ["Done"]


def test_a_child_starts_after_the_child_grace(rig):
    session = rig(PAIR, timing={"mode": "patient", "child_grace": "5s"})
    session.watch()
    assert session.advance(4.9) == []
    assert texts(session.advance(0.1)) == ["Done"]


def test_a_child_does_not_wait_for_a_client_that_polls(rig):
    session = rig(PAIR, timing="patient")
    read(session)
    read(session)
    assert session.said() == ["Done"]


@pytest.mark.parametrize(("was_watched", "said"), [(False, ["Again"]), (True, [])])
def test_a_child_waits_on_a_later_turn_only_if_it_was_watched_before(rig, was_watched, said):
    session = rig(PAIR, timing="patient")
    session.watch()
    if was_watched:
        session.watch("child").close()
    session.advance(1)
    assert texts(session.send(message())) == said


def test_an_answer_to_a_child_waits_for_a_client_that_reopens_its_stream_afterwards(rig):
    session = rig(
        PAIR.replace("{script: []}", "{config: ASKS, script: [tool: bash]}"), timing="patient"
    )
    session.advance(1)
    session.send(allow(*session.open_ids()))
    assert session.watch().read(100)[-1].type == "session.status_idle"


def test_a_message_before_a_sleep_is_stored_after_it(rig):
    session = rig("agents: {a: {script: [say: Slow, sleep: 2s, sleep: 1m, say: Late]}}")
    assert session.advance(1.9) == []
    assert texts(session.advance(0.1)) == ["Slow"]
    assert texts(session.advance(60)) == ["Late"]


def test_one_advance_fires_a_chain_of_sleeps_at_their_own_times(rig):
    session = rig("agents: {a: {script: [sleep: 2s, sleep: 3s]}}")
    session.advance(3600)
    assert session.events(type="session.usage")[0]["usage"]["active_seconds"] == 5.001


def test_a_released_hold_stays_open_until_it_is_closed(rig):
    session = rig("agents: {a: {script: [hold: h, say: Through]}}")
    session.release("h")
    assert texts(session.send(message())) == ["Through"]
    pauses.close(session.world.runtime, "h")
    assert texts(session.send(message())) == []


TRIO = "agents: {lead: {script: [delegate: {a: x, b: x, c: x}]}, '*': {script: [think]}}"


def reporters(session):
    return "".join(event["from_agent_name"] for event in session.events(type=RECEIVED))


def test_without_a_seed_ids_are_random_and_threads_go_in_creation_order(rig):
    one, other = rig(TRIO), rig(TRIO)
    assert reporters(one) == reporters(other) == reporters(rig(TRIO, seed=0)) == "abc"
    assert not {e["id"] for e in one.events()} & {e["id"] for e in other.events()}


@pytest.mark.parametrize("seed", [0, 7])
def test_the_same_seed_gives_the_same_events(rig, seed):
    assert rig(TRIO, seed=seed).events() == rig(TRIO, seed=seed).events()


def test_seeds_reach_every_order_of_three_reports(rig):
    assert len({reporters(rig(TRIO, seed=seed)) for seed in range(1, 40)}) == 6


def test_realistic_timing_has_the_latencies_of_recorded_delegations(rig):
    session = rig(
        "agents: {lead: {script: [delegate: {a: x, b: y}]}, '*': {script: [sleep: 5s]}}",
        timing="realistic",
    )
    session.advance(60)

    def times(name, event_type):
        return [parse_time(e["processed_at"]) / 1000 for e in session.events(name, event_type)]

    running, child_running = (
        "session.thread_status_running",
        times("a", "session.thread_status_running")[0],
    )
    created, report = (
        times(None, "session.thread_created"),
        times("a", "agent.thread_message_sent")[0],
    )
    woken = next(at for at in times(None, running) if at > report)
    gaps = [
        times(None, running)[0] - times(None, "session.status_running")[0],
        created[0] - times(None, "span.model_request_end")[0],
        created[1] - created[0],
        child_running - created[0],
        times("a", "agent.thread_message_received")[0] - child_running,
        report - times("a", "span.model_request_end")[0],
        woken - report,
        times(None, "agent.thread_message_received")[0] - woken,
    ]
    assert [round(gap) for gap in gaps] == [288, 270, 270, 275, 163, 117, 258, 70]
    assert 1200 <= times("a", "session.thread_status_idle")[0] - report <= 2700
