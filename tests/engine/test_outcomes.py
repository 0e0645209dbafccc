import pytest

from emulator.base.errors import ApiError
from tests.harness.events import END, IDLE, RUN, START, allow, interrupt, of_type, outcome, types

EVALUATION = ["span.outcome_evaluation_start", "span.outcome_evaluation_end"]


def graded(rig, grades, script="[say: <<message>>]", **limits):
    blocked = "b: {config: ASKS, script: [tool: bash]}"
    scenario = f"agents: {{a: {{grades: {grades}, script: {script}}}, {blocked}}}"
    session = rig(scenario, send=None)
    session.send(outcome(**limits))
    return session


def results(session):
    return [(event["iteration"], event["result"]) for event in session.events(type=EVALUATION[1])]


def state(session):
    return session.record.view()["outcome_evaluations"][-1]


def test_an_outcome_starts_work_and_is_satisfied_by_default(rig):
    session = graded(rig, "[]")
    assert session.types() == [
        *RUN,
        "user.define_outcome",
        START,
        "agent.message",
        END,
        *EVALUATION,
        *IDLE,
    ]
    assert {"outcome_id", "processed_at"} <= set(session.echoes[0])
    assert (state(session)["result"], state(session)["completed_at"]) == (
        "satisfied",
        session.events()[7]["processed_at"],
    )


def test_a_revision_is_another_turn_and_failed_ends_the_outcome(rig):
    session = graded(rig, "[needs_revision, failed]")
    assert (results(session), session.said()) == (
        [(0, "needs_revision"), (1, "failed")],
        ["A haiku"] * 2,
    )


def test_the_last_iteration_is_followed_by_one_ungraded_turn(rig):
    session = graded(rig, "[needs_revision]", max_iterations=1)
    assert (results(session), len(session.said())) == ([(0, "max_iterations_reached")], 2)


def test_its_result_moves_through_pending_running_and_evaluating(rig):
    session = rig(
        "agents: {a: {grades: [{result: failed, hold: g}], script: [hold: w]}}",
        send=None,
        timing="patient",
    )
    seen = []
    for move in (lambda: session.send(outcome()), session.watch, lambda: session.release("w")):
        move()
        seen.append(state(session)["result"])
    assert seen == ["pending", "running", "evaluating"]
    assert session.types()[-1] == "span.outcome_evaluation_ongoing"


@pytest.mark.parametrize(("script", "started"), [("[hold: w]", False), ("[]", True)])
def test_an_interrupt_ends_the_outcome_even_before_an_evaluation(rig, script, started):
    session = graded(rig, "[{result: satisfied, hold: g}]", script)
    (end,) = of_type(session.send(interrupt()), EVALUATION[1])
    assert (end["result"], bool(end["outcome_evaluation_start_id"])) == ("interrupted", started)
    assert session.session.status == "idle"


def test_one_outcome_at_a_time(rig):
    session = graded(rig, "[]", "[hold: w]")
    with pytest.raises(ApiError, match="another outcome is in progress"):
        session.send(outcome())
    session.send(interrupt(), outcome())
    assert [each["result"] for each in session.record.view()["outcome_evaluations"]] == [
        "interrupted",
        "running",
    ]


def test_no_evaluation_starts_while_a_child_is_blocked(rig):
    session = graded(rig, "[]", "[delegate: {agent: b, task: x, wait: false}]")
    assert results(session) == []
    session.send(allow(*session.open_ids()))
    assert results(session) == [(0, "satisfied")]


def test_the_work_is_graded_although_the_child_that_it_waited_for_was_archived(rig):
    session = graded(rig, "[]", "[delegate: {b: x}]")
    session.archive("b")
    assert (results(session), session.session.status) == ([(0, "satisfied")], "idle")


def test_an_outcome_that_is_still_queued_is_logged_and_ended_by_an_interrupt(rig):
    session = rig("agents: {a: {script: [hold: h]}}")
    session.send(outcome())
    expected = [END, "user.define_outcome", EVALUATION[1], "user.interrupt", *IDLE]
    assert types(session.send(interrupt())) == expected
