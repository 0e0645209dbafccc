"""Under `patient`, a client that follows children has no race to win."""

import pytest

from tests.harness.events import message, types

TEAM = """
    agents:
      lead:
        turns:
          - {when: again, script: [follow_up: {child: More}]}
          - {when: hello, script: [say: Hello]}
          - {script: [delegate: {child: Work}]}
      child: {script: [think, say: The first of two messages, tool: bash, say: Second, hold: h]}
"""
NO_GRACE = {"mode": "patient", "grace": 0, "child_grace": 0}


def read(cursor):
    return [event.data for event in cursor.read(1000)]


@pytest.mark.parametrize("has_ended", [False, True])
def test_the_first_stream_on_a_child_starts_from_the_beginning_of_its_turn(rig, has_ended):
    session = rig(TEAM, timing=NO_GRACE)
    if has_ended:
        session.release("h")
    stream = session.watch("child")
    session.release("h")
    assert read(stream) == session.events("child")
    session.patience.close_stream(session.thread("child"), stream)
    assert session.warnings == ["late_child_stream"]


def test_it_has_the_previews_that_a_stream_opened_in_time_has(rig):
    streams = []
    for child_grace in (0, 30):
        session = rig(TEAM, send=None, seed=0, timing=NO_GRACE | {"child_grace": child_grace})
        session.watch()
        session.send(message())
        stream = session.watch("child", previews=["agent.message", "agent.thinking"])
        session.release("h")
        streams.append([(event["type"], event.get("delta")) for event in read(stream)])
    assert streams[0] == streams[1]
    assert "event_delta" in dict(streams[0])


def test_listing_the_childs_events_afterwards_puts_the_warning_right(rig):
    session = rig(TEAM, timing=NO_GRACE)
    stream = session.watch("child")
    session.patience.note_listed(session.thread("child"))
    session.patience.close_stream(session.thread("child"), stream)
    assert session.warnings == []


@pytest.mark.parametrize(
    "before",
    [
        pytest.param(lambda s: s.patience.note_listed(s.thread("child")), id="a list"),
        pytest.param(lambda s: s.send(message("hello")), id="a message"),
        pytest.param(lambda s: s.watch("child"), id="another stream"),
    ],
)
def test_it_does_not_catch_up_after(rig, before):
    session = rig(TEAM, timing=NO_GRACE)
    before(session)
    assert read(session.watch("child")) == []


def test_it_does_not_catch_up_on_a_child_that_has_had_a_follow_up(rig):
    lead = "lead: {script: [delegate: {c: x}, follow_up: {c: y}]}"
    session = rig(f"agents: {{{lead}, c: {{script: []}}}}", timing=NO_GRACE)
    assert read(session.watch("c")) == []


def test_under_instant_a_late_subscriber_still_misses_the_turn(rig):
    session = rig(TEAM)
    stream = session.watch("child")
    session.release("h")
    assert types(read(stream))[0] == "agent.message"
