"""Policies, self-hosted sessions, and system messages."""

import pytest

from emulator.base.errors import ApiError
from tests.harness.events import (
    CUSTOM_TOOL,
    START,
    TOOLSET,
    allow,
    deny,
    interrupt,
    message,
    result,
    system,
    texts,
    types,
    worker_result,
)
from tests.harness.teams import CHATTY, WITH_CHILD


def under(policy, call):
    policy = {"permission_policy": {"type": policy}}
    config = {"tools": [{**TOOLSET, "default_config": policy}, CUSTOM_TOOL | policy]}
    return f"agents: {{a: {{config: {config}, script: [tool: {call}, say: Went on]}}}}"


@pytest.mark.parametrize(
    ("expect", "judgement"),
    [
        ("", {"type": "allow"}),
        (", expect: ask", {"type": "ask", "reason_code": "indeterminate"}),
        (", expect: deny", {"type": "deny", "reason_code": "high_risk"}),
    ],
)
def test_under_auto_the_scenario_gives_the_verdict(rig, expect, judgement):
    (call,) = rig(under("auto", f"{{name: bash{expect}}}")).events(type="agent.tool_use")
    assert call["evaluation"] == {"type": "auto", "evaluated_permission": judgement}


@pytest.mark.parametrize("tool", ["bash", "lookup"])
def test_an_auto_deny_does_not_pause_and_cannot_be_confirmed(rig, tool):
    session = rig(under("auto", f"{{name: {tool}, expect: deny}}"))
    assert texts(session.events(), "agent.tool_result") == [
        f"Permission to use {tool} has been denied."
    ]
    with pytest.raises(ApiError, match="needs no confirmation"):
        session.send(allow(*session.session.calls))


def test_a_custom_call_that_asks_is_confirmed_and_then_answered(rig):
    session = rig(under("always_ask", "lookup"))
    (call,) = session.open_ids()
    with pytest.raises(ApiError, match="must be confirmed"):
        session.send(result(call))
    assert types(session.send(allow(call))) == ["user.tool_confirmation"]
    assert texts(session.send(result(call))) == ["Went on"]


def test_a_result_for_a_denied_custom_call_is_ignored(rig):
    session = rig(under("always_ask", "lookup"))
    (call,) = session.open_ids()
    assert texts(session.send(deny(call), result(call))) == ["Went on"]
    assert len(session.echoes) == 1


def test_self_hosted_a_childs_built_in_call_is_cross_posted_and_left_to_the_worker(rig):
    session = rig(WITH_CHILD % "[bash, web_search]", session={"environment_id": "own"})
    (call,) = session.events(type="agent.tool_use")
    with pytest.raises(ApiError, match="does not match any"):
        session.send(worker_result(session.events("child", "agent.tool_use")[1]["id"]))
    events = session.send(worker_result(call["id"]))
    assert events[0]["session_thread_id"] == call["session_thread_id"]
    assert texts(events) == ["Done"]


def test_in_the_cloud_a_workers_result_is_forbidden(rig):
    session = rig(under("always_ask", "bash"))
    with pytest.raises(ApiError, match="environment credentials") as refusal:
        session.send(worker_result(*session.open_ids()))
    assert refusal.value.status == 403


def test_a_system_message_follows_its_message_and_alone_starts_no_turn(rig):
    session = rig(CHATTY, send=None)
    assert types(session.send(system())) == ["system.message"]
    events = session.send(message("status"), system())
    assert (types(events)[2:5], texts(events)) == (
        ["user.message", "system.message", START],
        ["Waiting"],
    )


@pytest.mark.parametrize(
    "batch", [[system(), message()], [message(), system(), system()], [interrupt(), system()]]
)
def test_a_system_message_out_of_place_is_refused(rig, batch):
    with pytest.raises(ApiError, match="must be last"):
        rig(CHATTY, send=None).send(*batch)


def test_while_a_child_is_blocked_a_system_message_may_only_trail_a_result(rig):
    session = rig(WITH_CHILD % "[lookup, lookup]")
    with pytest.raises(ApiError, match="waiting on responses"):
        session.send(system())
    assert "system.message" in types(session.send(result(session.open_ids()[0]), system()))
