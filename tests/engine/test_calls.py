import pytest

from emulator.base.errors import ApiError
from tests.harness.events import (
    IDLE,
    RECEIVED,
    RUN,
    START,
    TOOLSET,
    allow,
    deny,
    interrupt,
    message,
    of_type,
    result,
    system,
    texts,
    types,
    worker_result,
)

ASKING_TEAM = """
agents:
  lead: {script: [delegate: {a: x, b: x}, say: <<reports.a>> <<reports.b>>]}
  a: {config: ASKS, script: [tool: {name: bash, result: ran, as: out}, report: <<out>>]}
  b: {config: ASKS, script: [hold: b, tool: {name: lookup, as: out}, report: <<out>>]}
"""


def calling(step, config="ASKS"):
    return f"agents:\n  a:\n    config: {config}\n    script: [tool: {step}, say: Went on]"


def test_a_child_call_is_cross_posted_with_its_thread_id(rig):
    session = rig(ASKING_TEAM)
    (own,), (posted,) = session.events("a", "agent.tool_use"), session.events(type="agent.tool_use")
    assert posted == own | {"session_thread_id": session.thread("a").id}
    assert "session_thread_id" not in own


def test_a_child_can_be_answered_while_a_sibling_runs(rig):
    session = rig(ASKING_TEAM)
    assert session.session.status == "running"
    events = session.send(allow(*session.open_ids("a")))
    assert texts(events, RECEIVED) == ["ran"]
    assert not {"session.status_idle", "session.status_running"} & set(types(events))


@pytest.mark.parametrize("thread", [None, "a", "b", "malformed"])
def test_an_answer_is_routed_by_the_call_id_whatever_its_thread_id(rig, thread):
    session = rig(ASKING_TEAM)
    named = session.thread(thread).id if thread in ("a", "b") else thread
    session.send(allow(*session.open_ids(), **({"session_thread_id": named} if named else {})))
    assert session.echoes[0]["session_thread_id"] == session.thread("a").id
    assert texts(session.events("a"), "agent.tool_result") == ["ran"]


def test_the_two_copies_of_an_answer_differ_in_id_and_the_result_stays_on_the_child(rig):
    session = rig(ASKING_TEAM)
    session.send(allow(*session.open_ids()))
    (own,) = session.events("a", "user.tool_confirmation")
    (posted,) = session.events(type="user.tool_confirmation")
    assert posted["id"] == session.echoes[0]["id"] != own["id"]
    assert "session_thread_id" not in own
    assert "agent.tool_result" not in session.types()


def test_several_children_ask_at_once_and_the_session_lists_all_their_calls(rig):
    session = rig(ASKING_TEAM)
    session.release("b")
    (a,), (b,) = session.open_ids("a"), session.open_ids("b")
    assert session.stop_reason == {"type": "requires_action", "event_ids": [a, b]}
    session.send(result(b, "found"))
    assert session.stop_reason["event_ids"] == [a]
    assert texts(session.send(allow(a))) == ["ran found"]


def test_a_partial_answer_to_a_child_idles_it_and_the_session_again(rig):
    session = rig("""
        agents:
          lead: {script: [delegate: {a: x}]}
          a: {config: ASKS, script: [tool: [bash, lookup]]}
    """)
    first, second = session.open_ids()
    events = session.send(allow(first))
    assert types(events) == ["user.tool_confirmation", *IDLE]
    assert (
        events[1]["stop_reason"]["event_ids"] == events[3]["stop_reason"]["event_ids"] == [second]
    )


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, "Permission to use bash has been rejected."),
        ({"deny_message": "No"}, "Permission to use bash has been rejected. Rejection message: No"),
    ],
)
def test_a_denied_call_gets_an_error_result_and_the_turn_goes_on(rig, more, expected):
    session = rig(calling("bash"))
    events = session.send(deny(*session.open_ids(), **more))
    assert texts(events, "agent.tool_result") == [expected]
    assert texts(events) == ["Went on"]


def test_an_mcp_call_asks_by_default_and_is_denied_under_its_full_name(rig):
    config = {
        "mcp_servers": [{"type": "url", "name": "docs", "url": "https://docs.example.com"}],
        "tools": [{"type": "mcp_toolset", "mcp_server_name": "docs"}],
    }
    session = rig(calling("{name: find, server: docs}", config))
    (call,) = session.events(type="agent.mcp_tool_use")
    assert (call["name"], call["mcp_server_name"], call["evaluated_permission"]) == (
        "find",
        "docs",
        "ask",
    )
    denial = texts(session.send(deny(call["id"])), "agent.mcp_tool_result")
    assert denial == ["Permission to use mcp__docs__find has been rejected."]


def test_an_allowed_call_waits_for_the_confirmation_of_another_in_its_batch(rig):
    configs = [{"name": "bash", "permission_policy": {"type": "always_ask"}}]
    session = rig(calling("[glob, bash]", {"tools": [{**TOOLSET, "configs": configs}]}))
    ids = [event["id"] for event in session.events(type="agent.tool_use")]
    assert session.stop_reason["event_ids"] == ids[1:]
    assert "agent.tool_result" not in session.types()
    assert [
        e["tool_use_id"] for e in of_type(session.send(allow(ids[1])), "agent.tool_result")
    ] == ids


def test_a_disabled_tool_is_denied_without_an_evaluation(rig):
    session = rig(calling("bash", {"tools": [{**TOOLSET, "default_config": {"enabled": False}}]}))
    (call,) = session.events(type="agent.tool_use")
    assert call["evaluated_permission"] == "deny"
    assert "evaluation" not in call
    assert session.events(type="agent.tool_result")[0]["is_error"]
    assert session.said() == ["Went on"]


def test_a_result_for_a_later_call_waits_unprocessed_for_the_earlier_one(rig):
    session = rig(calling("[lookup, lookup]"))
    first, second = session.open_ids()
    assert session.send(result(second)) == []
    assert "processed_at" in session.echoes[0]
    assert ["processed_at" in event.data for event in session.session.traffic.queue] == [False]
    events = session.send(result(first))
    assert [event["custom_tool_use_id"] for event in events[:2]] == [first, second]
    assert types(events)[2:5] == [*RUN, START]


def test_a_repeated_result_is_accepted_and_does_nothing(rig):
    session = rig(calling("lookup"))
    (call,) = session.open_ids()
    session.send(result(call))
    assert session.send(result(call)) == session.echoes == []


def test_two_results_in_one_request_are_both_echoed_and_the_first_is_stored(rig):
    session = rig(calling("lookup"))
    (call,) = session.open_ids()
    added = session.send(result(call, "one"), result(call, "two"))
    assert texts(session.echoes, "user.custom_tool_result") == ["one", "two"]
    assert of_type(added, "user.custom_tool_result") == session.echoes[:1]
    assert session.echoes[0].keys() == session.echoes[1].keys()


def test_a_system_message_cannot_follow_a_repeated_result(rig):
    model = {"type": "agent_with_overrides", "id": "first", "model": "claude-opus-5-5"}
    session = rig(calling("[lookup, lookup]"), session={"agent": model})
    first, second = session.open_ids()
    session.send(result(first))
    before = session.events()
    for batch in ([result(second), result(first)], [result(second), result(second)]):
        with pytest.raises(ApiError, match=r"system.message event at events\[2\]") as refusal:
            session.send(*batch, system())
        assert (refusal.value.status, session.events()) == (400, before)
    assert of_type(session.send(result(second), system()), "system.message")


@pytest.mark.parametrize("answer", [worker_result, allow])
def test_an_answer_to_no_built_in_call_is_refused_in_the_services_words(rig, answer):
    session = rig(calling("bash"), session={"environment_id": "own"})
    with pytest.raises(ApiError) as refusal:
        session.send(answer("sevt_1"))
    assert str(refusal.value).splitlines()[0] == (
        '`tool_use_id` "sevt_1" does not match any `agent.tool_use` event in this session'
    )


def test_the_first_confirmation_counts(rig):
    session = rig(calling("[bash, bash]"))
    first, second = session.open_ids()
    session.send(deny(first))
    assert session.send(allow(first)) == []
    assert of_type(session.send(allow(second)), "agent.tool_result")[0]["is_error"]


BRANCHING = """{
        name: %s, as: out,
        if_denied: [say: Denied],
        if_error: [say: Failed <<out>>],
        if_result: [{when: {regex: "n=(?P<n>.+)"}, script: [say: Got <<n>>]}]}"""


@pytest.mark.parametrize(
    ("tool", "answer", "said"),
    [
        ("bash", deny, "Denied"),
        ("bash", allow, "Went on"),
        ("lookup", lambda call: result(call, "badly", is_error=True), "Failed badly"),
        ("lookup", lambda call: result(call, "n=7"), "Got 7"),
        ("lookup", lambda call: result(call, "nothing"), "Went on"),
    ],
)
def test_the_first_branch_that_applies_replaces_the_rest_of_the_turn(rig, tool, answer, said):
    session = rig(calling(BRANCHING % tool))
    assert texts(session.send(answer(*session.open_ids()))) == [said]


def test_a_result_may_be_content_blocks_or_json(rig):
    blocks = "{name: bash, result: [{type: text, text: <<message>>}]}"
    session = rig(calling(f"[{blocks}, {{name: bash, result: {{q: <<message>>}}}}]", {}), send='"')
    assert texts(session.events(), "agent.tool_result") == ['"', '{"q": "\\""}']


@pytest.mark.parametrize(
    ("batch", "expected"),
    [
        (lambda ask, custom: [message()], "Invalid user.message event at events[0]: waiting on"),
        (lambda ask, custom: [allow(ask), message()], "at events[1]: waiting on responses"),
        (lambda ask, custom: [interrupt(), message()], "at events[1]: waiting on responses"),
        (lambda ask, custom: [allow(ask), result(ask)], "does not match any custom_tool_use event"),
        (lambda ask, custom: [allow(ask), allow(custom)], "needs no confirmation"),
        (
            lambda ask, custom: [result(custom), allow("sevt_x")],
            '"sevt_x" does not match any `agent.tool_use`',
        ),
        (lambda ask, custom: [allow(ask, deny_message="x")], "only allowed when result is"),
        (lambda ask, custom: [allow(ask), interrupt("x")], "Invalid session_thread_id: x"),
    ],
)
def test_a_refused_batch_changes_nothing(rig, batch, expected):
    session = rig(calling("[bash, lookup]"))
    before, ids = session.events(), session.open_ids()
    with pytest.raises(ApiError) as refusal:
        session.send(*batch(*ids))
    session.run()
    assert expected in str(refusal.value)
    assert (session.events(), session.session.traffic.queue) == (before, [])
    assert texts(session.send(allow(ids[0]), result(ids[1]))) == ["Went on"]


def test_a_toolu_id_is_refused_with_the_open_sevt_ids(rig):
    session = rig(ASKING_TEAM)
    with pytest.raises(ApiError, match=r"emulator: .*never a toolu_ value") as refusal:
        session.send(allow("toolu_01"))
    assert session.open_ids()[0] in str(refusal.value)


def test_a_message_may_follow_the_last_answer_in_one_request(rig):
    session = rig(calling("bash"))
    events = session.send(allow(*session.open_ids()), message())
    assert types(events)[:6] == [
        "user.tool_confirmation",
        *RUN,
        "agent.tool_result",
        "user.message",
        START,
    ]


def test_a_message_is_refused_for_a_blocked_child_only_once_the_session_is_idle(rig):
    session = rig("""
        agents:
          lead: {turns: [{when: hi, script: []}, {script: [delegate: {a: x, b: x}]}]}
          a: {config: ASKS, script: [tool: bash]}
          b: {script: [hold: b]}
    """)
    assert "user.message" in types(session.send(message("hi")))
    session.release("b")
    with pytest.raises(ApiError, match="waiting on responses"):
        session.send(message("hi"))
