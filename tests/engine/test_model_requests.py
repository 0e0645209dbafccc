"""What one reply of the model can hold, and what can befall its request."""

import pytest

from emulator.base.errors import ScenarioError
from emulator.engine import pauses
from emulator.engine.choices import Choices
from emulator.engine.features.budgets import Overspend
from emulator.engine.spans import ModelAnswers
from emulator.engine.state import Pause
from emulator.engine.stopping import Fail
from tests.harness.events import (
    CREATED,
    END,
    IDLE,
    RECEIVED,
    SENT,
    START,
    budget,
    interrupt,
    message,
    result,
    texts,
    types,
)
from tests.harness.policies import Once
from tests.harness.rig import scenario_from

TOGETHER = """
    agents:
      lead:
        config: CUSTOM
        script:
          - together: [tool: {name: %s, as: out}, delegate: {child: Work}]
          - say: <<out>> and <<reports.child>>
      child: {script: [hold: h]}
"""


def test_one_reply_can_hold_a_call_and_a_spawn(rig):
    session = rig(TOGETHER % "bash")
    assert session.types()[4:10] == [
        "agent.tool_use",
        END,
        CREATED,
        SENT,
        "agent.tool_result",
        START,
    ]
    assert texts(session.release("h")) == ["ok and Done."]


@pytest.mark.parametrize("report_first", [True, False])
def test_such_a_turn_goes_on_once_it_has_both_the_result_and_the_report(rig, report_first):
    session = rig(TOGETHER % "lookup")
    moves = [lambda: session.release("h"), lambda: session.send(result(*session.open_ids()))]
    assert [texts(move()) for move in moves[:: 1 if report_first else -1]] == [[], ["42 and Done."]]


def test_only_calls_and_messages_go_together():
    with pytest.raises(
        ScenarioError, match='takes only tool, delegate, follow_up, tell, not "say"'
    ):
        scenario_from("agents: {a: {script: [together: [say: x]]}}")


def test_a_request_can_directly_follow_another(rig):
    session = rig("agents: {a: {script: [think, next_request, say: Done]}}")
    assert session.types()[3:] == [START, "agent.thinking", END, START, "agent.message", END, *IDLE]


def test_an_interrupted_request_ends_with_no_tokens(rig):
    session = rig("agents: {a: {script: [say: Half, hold: h]}}")
    end = session.send(interrupt())[0]
    assert {count for key, count in end["model_usage"].items() if key != "speed"} == {0}
    assert end["is_error"] is False


def test_an_interrupt_between_two_spawns_stops_the_second(rig):
    scenario = "agents: {lead: {script: [delegate: {a: x, b: y}]}, '*': {script: []}}"
    session = rig(scenario, timing="realistic")
    while not session.events(type=CREATED):
        session.advance(0.05)
    session.send(interrupt())
    session.advance(60)
    assert [child.name for child in session.session.children] == ["a"]
    assert session.session.status == "idle"


def played_with(rig, policy, **options):
    scenario = "agents: {lead: {script: [delegate: {c: x}, say: <<reports.c>>]}, c: {script: []}}"
    session = rig(scenario, send=None, **options)
    session.session.choices = Choices(policy)
    session.send(message())
    return session


@pytest.mark.parametrize(("name", "after_report"), [("lead", False), ("c", False), ("c", True)])
def test_a_request_that_a_choice_fails_is_retried(rig, name, after_report):
    failure = Fail("model_overloaded_error")
    session = played_with(rig, Once(ModelAnswers, name, failure, after_report=after_report))
    own = session.types(None if name == "lead" else "c")
    assert START in own[own.index("session.error") :]
    assert session.said() == ["Done."]


def test_a_child_that_fails_after_its_report_sends_a_notice_as_well(rig):
    failure = Fail("unknown_error", "exhausted", "No")
    session = played_with(rig, Once(ModelAnswers, "c", failure, after_report=True))
    assert texts(session.events(), RECEIVED) == [
        "Done.",
        f"[child {session.thread('c').id} failed: No]",
    ]


def test_a_choice_can_use_up_the_budget(rig):
    session = played_with(
        rig, Once(ModelAnswers, "c", Overspend()), session={"budget": budget(500)}
    )
    assert session.stop_reason == {"type": "budget_reached"}


def test_a_choice_can_park_a_thread_until_it_is_resumed(rig):
    parked, moment = Pause("parked", "the test"), pauses.Moment.MODEL_REQUEST
    session = played_with(rig, Once(pauses.Latency, "c", parked, moment=moment))
    assert types(session.events("c"))[-1] == START
    pauses.resume(session.thread("c"))
    session.run()
    assert session.said() == ["Done."]
