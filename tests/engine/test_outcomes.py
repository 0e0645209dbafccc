import pytest

from emulator.base.errors import ApiError, ScenarioError
from emulator.schema.sessions import ThreadListQuery
from tests.harness.events import (
    END,
    IDLE,
    RUN,
    START,
    allow,
    interrupt,
    of_type,
    outcome,
    types,
    worker_result,
)
from tests.harness.rig import scenario_from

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
        START,
        "session.usage",
        END,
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


def test_a_grade_scripts_the_request_after_its_verdict(rig):
    session = graded(rig, "[{result: satisfied, script: [say: 'Done: <<message>>']}]")
    closing = [EVALUATION[1], START, "session.usage", "agent.message", END, *IDLE]
    assert session.types()[-len(closing) :] == closing
    assert session.said() == ["A haiku", "Done: A haiku"]


def test_a_grades_script_takes_the_place_of_the_revision_turn(rig):
    session = graded(rig, "[{result: needs_revision, script: [say: Better]}]")
    assert session.said() == ["A haiku", "Better"]


def test_no_request_follows_a_rubric_that_does_not_fit(rig):
    assert graded(rig, "[failed]").types()[-4:] == [EVALUATION[1], *IDLE]


def test_usage_follows_each_evaluation_and_counts_it(rig):
    session = graded(rig, "[needs_revision]")
    events = session.events()
    at = types(events).index(EVALUATION[1])
    assert types(events[at + 1 : at + 3]) == [START, "session.usage"]
    spent = events[5]["model_usage"]["output_tokens"] + events[at]["usage"]["output_tokens"]
    assert events[at + 2]["usage"]["output_tokens"] == spent


def test_heartbeats_come_every_30_seconds_and_never_at_the_start(rig):
    session = graded(rig, "[{result: satisfied, hold: g}]")
    assert session.types()[-1] == EVALUATION[0]
    assert session.advance(29) == []
    assert types(session.advance(62)) == ["span.outcome_evaluation_ongoing"] * 3
    session.release("g")
    assert session.advance(60) == []


def test_the_grader_explains_itself_with_a_heading_and_a_list(rig):
    session = graded(rig, "[needs_revision, satisfied]")
    assert [event["explanation"] for event in session.events(type=EVALUATION[1])] == [
        "An independent grader found the following criteria are not fully met:\n- It is short.",
        "An independent grader found all criteria met:\n- It is short.",
    ]


GRADER = """
    agents:
      a:
        script: [say: Written]
        grades:
          - result: satisfied
            grader: [tool: {name: read, as: file}]
            script: [say: It read <<file>>]
"""


def grading_on_a_worker(rig):
    session = rig(GRADER, send=None, session={"environment_id": "own"})
    return session, session.send(outcome())[-1]


def test_the_grader_calls_tools_under_an_id_of_its_own_and_with_no_thread_events(rig):
    session, call = grading_on_a_worker(rig)
    assert session.types()[-2:] == [EVALUATION[0], "agent.tool_use"]
    assert call["session_thread_id"] not in (None, session.thread().id)
    events = session.send(worker_result(call["id"], "a haiku"))
    assert types(events)[:3] == ["user.tool_result", EVALUATION[1], START]
    assert events[0]["session_thread_id"] == call["session_thread_id"]
    assert session.said() == ["Written", "It read a haiku"]
    assert len([kind for kind in session.types() if kind.startswith("session.thread")]) == 2


def test_the_api_does_not_know_the_graders_thread(rig):
    session, call = grading_on_a_worker(rig)
    assert len(session.record.page_of_threads(ThreadListQuery())["data"]) == 1
    with pytest.raises(ApiError, match="Thread not found"):
        session.record.thread(call["session_thread_id"])
    with pytest.raises(ApiError, match="Thread not found"):
        session.send(interrupt(call["session_thread_id"]))


def test_an_interrupt_stops_the_grader_too(rig):
    session, _ = grading_on_a_worker(rig)
    session.send(interrupt())
    assert (results(session), session.open_ids()) == ([(0, "interrupted")], [])
    assert session.stop_reason == {"type": "end_turn"}


def test_what_the_service_runs_for_the_grader_shows_nowhere(rig):
    session = rig(GRADER, send=None)
    assert "agent.tool_use" not in types(session.send(outcome()))
    assert results(session) == [(0, "satisfied")]


def test_a_scenario_error_of_the_grader_fails_the_outcome(rig):
    session = rig(GRADER.replace("read,", "nosuch,"), send=None, fails=True)
    session.send(outcome())
    assert 'has no tool "nosuch"' in session.error
    assert (results(session), session.said()) == ([(0, "failed")], ["Written"])


def test_a_grader_does_nothing_but_call_and_wait():
    with pytest.raises(ScenarioError, match='"grader" takes only tool, hold, sleep, not "say"'):
        scenario_from("agents: {a: {script: [], grades: [{result: failed, grader: [say: x]}]}}")
