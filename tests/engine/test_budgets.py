import pytest

from emulator.base.errors import ApiError
from tests.harness.events import (
    END,
    IDLE,
    RUN,
    START,
    THREAD_IDLE,
    allow,
    budget,
    interrupt,
    message,
    result,
    texts,
    types,
)

SPEND = "usage: {output_tokens: 50000}"  # One dollar, on the default model.
TEAM = f"""
agents:
  lead: {{script: [delegate: {{asking: x, spender: x}}, say: Done]}}
  asking: {{config: ASKS, script: [tool: bash]}}
  spender: {{script: [{SPEND}, tool: bash]}}
"""


def capped(rig, scenario=f"agents: {{a: {{script: [{SPEND}, tool: bash, say: Done]}}}}", cents=50):
    return rig(scenario, session={"budget": budget(cents)})


def test_the_usage_step_sets_a_requests_tokens_and_they_are_priced(rig):
    session = rig(
        "agents: {a: {script: [usage: {input_tokens: 1000000, cache_read_input_tokens: 1000000}]}}"
    )
    (event,) = session.events(type="session.usage")
    assert (event["usage"]["output_tokens"], event["usage"]["list_cost"]["amount"]) == (0, "440")
    assert "budget" not in event


def test_the_crossing_request_finishes_its_calls_and_then_the_session_pauses(rig):
    session = capped(rig)
    assert session.types()[5:] == [END, "agent.tool_result", *IDLE]
    assert session.events()[-3]["stop_reason"] == session.stop_reason == {"type": "budget_reached"}
    assert session.events()[-2]["budget"] == budget(50)


def test_a_turn_that_ends_as_it_crosses_ends_normally_but_the_session_does_not(rig):
    session = capped(rig, f"agents: {{a: {{script: [{SPEND}]}}}}")
    assert session.events()[-3]["stop_reason"]["type"] == "end_turn"
    assert session.stop_reason["type"] == "budget_reached"


@pytest.mark.parametrize("new", [budget(200), None])
def test_raising_or_removing_the_cap_resumes_by_itself(rig, new):
    events = capped(rig).update(budget=new)
    assert (events[0]["type"], events[0]["budget"]) == ("session.updated", new)
    assert (types(events)[1:3], texts(events)) == (RUN, ["Done"])


def test_at_the_cap_a_message_is_refused_and_an_interrupt_leaves_no_trace(rig):
    session = capped(rig)
    with pytest.raises(ApiError) as refusal:
        session.send(message())
    assert str(refusal.value) == (
        "session budget reached: consumed list cost has met `budget.max_list_cost`; only "
        "`user.tool_confirmation`, `user.tool_result`, `user.custom_tool_result`, and "
        "`user.interrupt` are accepted until the budget is raised"
    )
    assert session.send(interrupt()) == []
    assert texts(session.update(budget=None)) == ["Done"]


def test_a_cap_must_exceed_what_was_spent_and_cannot_be_added_later(rig):
    session = capped(rig)
    with pytest.raises(ApiError, match="must be greater than") as low:
        session.update(budget=budget(100), title="Unchanged")
    assert session.record.title is None
    session.update(budget=None)
    with pytest.raises(ApiError) as late:
        session.update(budget=budget(900))
    assert (low.value.code, late.value.code) == ("budget_not_raised", "budget_create_only")


def test_one_cap_covers_all_threads_and_a_blocked_child_outranks_it(rig):
    session = capped(rig, TEAM)
    assert session.stop_reason["type"] == "requires_action"
    requests = session.types("asking").count(START)
    session.send(allow(*session.open_ids()))
    assert session.types("asking").count(START) == requests
    assert session.stop_reason["type"] == "budget_reached"
    assert texts(session.update(budget=None)) == ["Done"]


def test_a_child_paused_at_the_cap_ignores_an_interrupt_and_can_be_archived(rig):
    session = capped(rig, TEAM)
    assert session.send(interrupt(session.thread("spender").id)) == []
    session.archive("spender")
    session.update(budget=None)
    assert texts(session.send(allow(*session.open_ids()))) == ["Done"]


def test_threads_add_up_to_the_session_and_usage_follows_a_childs_idle(rig):
    session = capped(rig, TEAM, cents=10_000)
    events = session.events()
    child_idle = next(
        i for i, e in enumerate(events) if e["type"] == THREAD_IDLE and e["agent_name"] != "lead"
    )
    assert events[child_idle + 1]["type"] == "session.usage"
    total = sum(thread.usage.output_tokens for thread in session.session.threads.values())
    assert session.record.view()["usage"]["output_tokens"] == total > 50_000


def test_a_partial_answer_at_the_cap_does_not_lose_the_paused_turn(rig):
    turns = f"[{{script: [tool: [lookup, lookup]]}}, {{script: [{SPEND}, compact, say: Done]}}]"
    options = {"budget": budget(50), "async_tools": {"type": "enabled"}}
    session = rig(f"agents: {{a: {{config: CUSTOM, turns: {turns}}}}}", session=options)
    session.send(message())
    session.send(result(session.open_ids()[0]))
    assert texts(session.update(budget=None)) == ["Done"]
