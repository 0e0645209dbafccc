"""With async tools, no call waits for another, and a thread goes on while its calls are open."""

import pytest

from emulator.base.errors import ApiError
from tests.harness.events import (
    CUSTOM_TOOL,
    IDLE,
    RUN,
    TERMINATED,
    TOOLSET,
    allow,
    budget,
    deny,
    interrupt,
    message,
    of_type,
    outcome,
    result,
    system,
    texts,
    types,
)
from tests.harness.teams import CHATTY, WITH_CHILD

ASYNC = {"async_tools": {"type": "enabled"}}


def playing(steps, config="CUSTOM"):
    return f"agents: {{a: {{config: {config}, script: [{steps}, say: Done]}}}}"


@pytest.mark.parametrize("calls", ["bash, lookup", "lookup, bash"])
def test_an_allowed_call_runs_while_another_waits(rig, calls):
    session = rig(playing(f"tool: [{calls}]"), session=ASYNC)
    assert session.types()[-4:] == ["agent.tool_result", *IDLE]
    events = session.send(result(*session.open_ids()))
    assert (texts(events, "agent.tool_result"), texts(events)) == ([], ["Done"])


@pytest.mark.parametrize("answer", [allow, deny])
def test_a_confirmed_call_gets_its_result_while_an_earlier_one_waits(rig, answer):
    session = rig(playing("tool: [bash, bash]", "ASKS"), session=ASYNC)
    first, second = session.open_ids()
    events = session.send(answer(second))
    assert types(events) == ["user.tool_confirmation", *RUN, "agent.tool_result", *IDLE]
    assert (events[3]["tool_use_id"], session.stop_reason["event_ids"]) == (second, [first])


def test_a_scripted_result_that_quotes_an_open_call_waits_for_it(rig):
    calls = "{name: lookup, as: found}, {name: bash, result: Got <<found>>}"
    session = rig(playing(f"tool: [{calls}]"), session=ASYNC)
    assert texts(session.send(result(*session.open_ids())), "agent.tool_result") == ["Got 42"]


@pytest.mark.parametrize(
    ("refusal", "category"), [("refuse", None), ("refuse: {category: cyber}", "cyber")]
)
@pytest.mark.parametrize("scenario", [CHATTY, WITH_CHILD % "lookup"], ids=["own", "a child's"])
def test_a_refusal_while_a_call_is_open_shows_in_the_details(rig, scenario, refusal, category):
    session = rig(scenario.replace("say: Waiting", refusal), session=ASYNC)
    idle = session.send(message("status"))[-1]
    assert idle["stop_reason"] == {"type": "requires_action", "event_ids": session.open_ids()}
    assert idle["stop_details"] == {"type": "refusal", "category": category, "explanation": None}
    idle = session.send(*map(result, session.open_ids()))[-1]
    assert (idle["stop_reason"], idle["stop_details"]) == ({"type": "end_turn"}, None)


def test_a_thread_that_refuses_while_its_call_is_open_still_requires_action(rig):
    session = rig(CHATTY.replace("say: Waiting", "refuse"), session=ASYNC)
    idle = session.send(message("status"))[-3]
    assert (idle["stop_reason"]["type"], idle["stop_details"]["type"]) == (
        "requires_action",
        "refusal",
    )


@pytest.mark.parametrize("tool", ["bash", "lookup"])
def test_a_call_from_the_request_that_crosses_the_budget_is_made_only_after_a_raise(rig, tool):
    scenario = playing(f"usage: {{output_tokens: 50000}}, tool: {tool}")
    session = rig(scenario, session=ASYNC | {"budget": budget(50)})
    assert session.stop_reason == {"type": "budget_reached"}
    assert not [each for each in session.types() if "tool" in each]
    assert [event["name"] for event in session.update(budget=None) if "name" in event] == [tool]


def test_a_call_that_is_allowed_at_the_budget_still_runs(rig):
    scenario = CHATTY.replace("say: Waiting", "usage: {output_tokens: 50000}")
    session = rig(scenario.replace("lookup", "bash"), session=ASYNC | {"budget": budget(50)})
    session.send(message("status"))
    events = session.send(*map(allow, session.open_ids()))
    assert texts(events, "agent.tool_result") == ["ok", "ok"]
    assert session.stop_reason == {"type": "budget_reached"}


@pytest.mark.parametrize(
    ("tool", "left", "closed_by"),
    [
        ("lookup", [TOOLSET], "user.custom_tool_result"),
        ("bash", [CUSTOM_TOOL], "agent.tool_result"),
        ("bash", [TOOLSET | {"default_config": {"enabled": False}}], "agent.tool_result"),
    ],
)
def test_an_update_that_removes_its_tool_closes_a_call_with_an_error(rig, tool, left, closed_by):
    session = rig(playing(f"tool: {tool}", "ASKS"), session=ASYNC)
    events = session.update(agent={"tools": left})
    assert [event["is_error"] for event in of_type(events, closed_by)] == [True]
    assert (texts(events), session.stop_reason) == (["Done"], {"type": "end_turn"})


@pytest.mark.parametrize(("options", "left"), [(ASYNC, [CUSTOM_TOOL]), ({}, [TOOLSET])])
def test_the_call_stays_open_if_its_tool_stays_or_tools_are_not_async(rig, options, left):
    session = rig(playing("tool: lookup"), session=options)
    assert types(session.update(agent={"tools": left})) == ["session.updated"]
    assert texts(session.send(result(*session.open_ids()))) == ["Done"]


def test_a_message_is_taken_and_the_calls_stay_open(rig):
    session = rig(CHATTY, session=ASYNC)
    first, second = session.open_ids()
    assert texts(session.send(message("status"))) == ["Waiting"]
    assert session.stop_reason["event_ids"] == [first, second]
    assert types(session.send(result(second))) == ["user.custom_tool_result", *IDLE]
    assert texts(session.send(result(first))) == ["Finished"]


@pytest.mark.parametrize("other", [interrupt(), outcome()])
def test_a_message_is_still_refused_beside_an_interrupt_or_outcome(rig, other):
    with pytest.raises(ApiError, match="waiting on responses"):
        rig(CHATTY, session=ASYNC).send(other, message("status"))


def test_an_interrupt_closes_a_childs_custom_call_on_both_streams(rig):
    session = rig(WITH_CHILD % "lookup", session=ASYNC)
    assert texts(session.send(message("status"))) == ["Waiting"]
    closing = session.send(interrupt(session.thread("child").id))[0]
    assert (closing["type"], closing["is_error"]) == ("user.custom_tool_result", True)
    assert closing["session_thread_id"] == session.thread("child").id
    assert types(session.archive("child")) == [TERMINATED]


def test_a_system_message_alone_is_still_refused(rig):
    with pytest.raises(ApiError, match="waiting on responses"):
        rig(CHATTY, session=ASYNC).send(system())


def test_a_childs_auto_denied_call_stays_off_the_primary(rig):
    config = {"tools": [CUSTOM_TOOL | {"permission_policy": {"type": "auto"}}]}
    scenario = (WITH_CHILD % "{name: lookup, expect: deny}").replace("CUSTOM", str(config))
    session = rig(scenario, session=ASYNC)
    assert "user.custom_tool_result" in set(session.types("child")) - set(session.types())
