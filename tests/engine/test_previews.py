import pytest

from emulator.base import limits
from tests.harness.events import END, START, interrupt, message, of_type, texts, types

BOTH = ["agent.message", "agent.thinking"]
FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
TEAM = """
agents:
  lead: {script: [delegate: {agent: blocked, task: x, wait: false}, delegate: {child: x}]}
  blocked: {config: ASKS, script: [tool: bash]}
  child: {script: [hold: start, tool: bash, say: Half written, hold: writing]}
"""


def read(cursor):
    return [event.data for event in cursor.read(1000)]


def pieces(events):
    return [event["delta"]["content"]["text"] for event in of_type(events, "event_delta")]


def test_previews_are_by_connection_and_never_stored(rig):
    session = rig("agents: {a: {script: [think, say: <<message>>]}}", send=None)
    both, thinking, plain = (
        session.watch(previews=BOTH),
        session.watch(previews=BOTH[1:]),
        session.watch(),
    )
    session.send(message("Short"))
    events = read(both)[3:10]
    assert types(events) == [
        START,
        "event_start",
        "agent.thinking",
        "event_start",
        "event_delta",
        "agent.message",
        END,
    ]
    assert events[3]["event"]["id"] == events[4]["event_id"] == events[5]["id"]
    assert [e["event"]["type"] for e in read(thinking) if "id" not in e] == ["agent.thinking"]
    assert read(plain) == session.events()


def test_pieces_join_to_the_text_and_split_no_character(rig):
    session = rig("agents: {a: {script: [say: <<message>>]}}", send=None)
    cursor = session.watch(previews=BOTH)
    session.send(message(FAMILY * 30 + "\r\n"))
    assert pieces(read(cursor)) == [FAMILY * 12, FAMILY * 12, FAMILY * 6 + "\r\n"]


@pytest.mark.parametrize("letter", ["x", "é", "\r\n"])
def test_an_outsize_message_is_whole_though_its_preview_stops_early(rig, monkeypatch, letter):
    monkeypatch.setattr(limits, "MESSAGE_DELTAS", 2)
    session = rig("agents: {a: {script: [say: <<message>>]}}", send=None)
    cursor = session.watch(previews=BOTH)
    session.send(message(letter * 100))
    events = read(cursor)
    assert (pieces(events), texts(events)) == ([letter * 12] * 2, [letter * 100])


def test_a_childs_preview_stays_on_its_stream_and_an_interrupt_loses_the_message(rig):
    session = rig(TEAM)
    primary, child = session.watch(previews=BOTH), session.watch("child", BOTH)
    session.release("start")
    late = session.watch("child", BOTH)
    session.send(interrupt(session.thread("child").id))
    session.archive("child")
    events = read(child)
    assert ("".join(pieces(events)), texts(events)) == ("Half written", [])
    assert pieces(read(primary)) == pieces(read(late)) == []


def test_realistic_timing_takes_the_services_time_and_writes_at_reading_speed(rig):
    session = rig("agents: {a: {script: [say: <<message>>]}}", send="x" * 120, timing="realistic")
    cursor = session.watch(previews=BOTH)
    assert session.events() == []
    assert texts(session.advance(1.5)) == []
    assert 0 < len(pieces(read(cursor))) < 10
    assert texts(session.advance(2)) == ["x" * 120]


def test_a_stream_opened_during_a_model_request_gets_previews_from_the_next_one(rig):
    session = rig("agents: {a: {script: [hold: h, think, say: Missed, tool: bash, say: Seen]}}")
    cursor = session.watch(previews=BOTH)
    session.release("h")
    events = read(cursor)
    assert (pieces(events), len(of_type(events, "event_start"))) == (["Seen"], 1)
    assert texts(events) == ["Missed", "Seen"]
