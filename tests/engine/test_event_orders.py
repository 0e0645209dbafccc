from tests.harness.events import (
    CREATED,
    END,
    IDLE,
    RECEIVED,
    RUN,
    RUNNING,
    SENT,
    START,
    THREAD_IDLE,
    allow,
    deny,
    interrupt,
    message,
    types,
)

ONE_CHILD = """
agents:
  lead: {script: [delegate: {child: Work}, say: <<reports.child>>]}
  child: {script: [say: Working, report: Finished]}
"""
TWO_ASKS = "agents: {a: {config: ASKS, script: [tool: [bash, bash], say: Done]}}"


def test_a_plain_turn_logs_the_message_after_the_running_events(rig):
    session = rig("agents: {a: {script: [think, say: Hello]}}")
    assert session.types() == [
        *RUN,
        "user.message",
        START,
        "agent.thinking",
        "agent.message",
        END,
        *IDLE,
    ]


def test_an_allowed_call_lies_inside_its_span_and_its_result_outside(rig):
    session = rig("agents: {a: {script: [say: Looking, tool: bash, say: Done]}}")
    assert session.types()[3:] == [
        *[START, "agent.message", "agent.tool_use", END, "agent.tool_result"],
        *[START, "agent.message", END, *IDLE],
    ]


def test_a_span_opens_after_results_even_if_it_stays_empty(rig):
    session = rig("agents: {a: {script: [tool: bash]}}")
    assert session.types()[6:] == ["agent.tool_result", START, END, *IDLE]


def test_a_blocking_call_is_streamed_before_the_idles_that_name_it(rig):
    session = rig(TWO_ASKS)
    events = session.events()
    assert types(events)[3:] == [START, "agent.tool_use", "agent.tool_use", END, *IDLE]
    reason = {"type": "requires_action", "event_ids": [events[4]["id"], events[5]["id"]]}
    assert events[-3]["stop_reason"] == events[-1]["stop_reason"] == reason


def test_a_partial_answer_idles_again_and_holds_back_a_denial(rig):
    session = rig(TWO_ASKS)
    first, second = session.open_ids()
    assert types(session.send(deny(first))) == ["user.tool_confirmation", *IDLE]
    assert session.stop_reason["event_ids"] == [second]


def test_the_last_answer_comes_before_the_running_events(rig):
    session = rig(TWO_ASKS)
    first, second = session.open_ids()
    session.send(deny(first))
    events = session.send(allow(second))
    assert types(events)[:6] == ["user.tool_confirmation", *RUN, *["agent.tool_result"] * 2, START]
    assert [(e["tool_use_id"], e["is_error"]) for e in events[3:5]] == [
        (first, True),
        (second, False),
    ]


def test_a_delegation_on_the_primary_stream(rig):
    events = rig(ONE_CHILD).events()[4:]
    assert [(event["type"], event.get("agent_name")) for event in events] == [
        *[(END, None), (CREATED, "child"), (SENT, None), (START, None), (RUNNING, "child")],
        *[(END, None), (THREAD_IDLE, "lead")],
        *[(RUNNING, "lead"), (RECEIVED, None), (START, None), (THREAD_IDLE, "child")],
        *[("agent.message", None), (END, None), (THREAD_IDLE, "lead")],
        *[("session.usage", None), ("session.status_idle", None)],
    ]


def test_a_delegation_on_the_child_stream(rig):
    expected = [RUNNING, RECEIVED, START, "agent.message", END, SENT, START, END, THREAD_IDLE]
    assert rig(ONE_CHILD).types("child") == expected


def test_two_spawns_are_both_sent_before_either_child_runs(rig):
    session = rig("agents: {lead: {script: [delegate: {a: x, b: y}]}, '*': {script: []}}")
    assert session.types()[5:12] == [CREATED, SENT, CREATED, SENT, START, RUNNING, RUNNING]


def test_an_interrupt_ends_the_request_and_loses_the_partial_message(rig):
    session = rig("agents: {a: {script: [say: Half a thought, hold: writing]}}")
    assert types(session.send(interrupt())) == [END, "user.interrupt", *IDLE]
    assert session.said() == []
    assert session.stop_reason == {"type": "end_turn"}


def test_a_message_sent_with_an_interrupt_starts_a_turn_after_the_idle(rig):
    session = rig("agents: {a: {turns: [{script: [hold: h]}, {script: [say: <<message>>]}]}}")
    events = session.send(interrupt(), message("Instead"))
    assert types(events)[:9] == [END, "user.interrupt", *IDLE, *RUN, "user.message", START]
    assert session.said() == ["Instead"]


def test_an_interrupt_follows_the_error_results_of_open_calls(rig):
    events = rig(TWO_ASKS).send(interrupt())
    assert types(events) == ["agent.tool_result", "agent.tool_result", "user.interrupt", *IDLE]


def test_a_message_sent_mid_turn_joins_the_turn_at_the_next_request(rig):
    session = rig("""
        agents:
          a:
            turns:
              - script: [hold: h, tool: bash, say: First]
              - script: [say: Second]
    """)
    assert session.send(message("More")) == []
    assert types(session.release("h")) == [
        *["agent.tool_use", END, "agent.tool_result", "user.message"],
        *[START, "agent.message", "agent.message", END, *IDLE],
    ]
    assert session.said() == ["First", "Second"]


def test_a_message_that_arrives_in_the_last_request_is_read_without_an_idle(rig):
    session = rig("agents: {a: {script: [hold: h, say: <<message>>]}}")
    session.send(message("More"))
    assert types(session.release("h"))[:4] == ["agent.message", END, "user.message", START]


def test_timestamps_strictly_increase_though_the_clock_stands_still(rig):
    stamps = [event["processed_at"] for event in rig(ONE_CHILD).events()]
    assert stamps == sorted(set(stamps))


def test_the_usage_event_adds_up_the_spans_of_all_threads(rig):
    session = rig(ONE_CHILD)
    spans = [e["model_usage"] for name in (None, "child") for e in session.events(name, END)]
    (usage,) = [event["usage"] for event in session.events(type="session.usage")]
    for key in ("input_tokens", "output_tokens", "cache_read_input_tokens"):
        assert usage[key] == sum(span[key] for span in spans) > 0
    created = sum(span["cache_creation_input_tokens"] for span in spans)
    assert usage["cache_creation"]["ephemeral_5m_input_tokens"] == created


def test_emit_writes_a_raw_event_with_an_id_and_a_time(rig):
    session = rig("agents: {a: {script: [emit: {type: test.new, about: <<message>>, n: 1}]}}")
    (event,) = session.events(type="test.new")
    assert (event["about"], event["n"], event["id"][:5]) == ("Go", 1, "sevt_")
    assert "processed_at" in event
