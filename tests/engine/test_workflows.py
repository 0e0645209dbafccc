import pytest

from emulator.base.errors import ApiError
from emulator.engine.choices import Choices
from emulator.engine.features.workflow_runs import RunFails
from emulator.engine.spans import ModelAnswers
from emulator.engine.stopping import Fail, Refuse
from tests.harness.events import (
    CREATED,
    END,
    IDLE,
    RECEIVED,
    RUNNING,
    SENT,
    START,
    TERMINATED,
    THREAD_IDLE,
    allow,
    budget,
    interrupt,
    message,
    of_type,
    texts,
    types,
)
from tests.harness.policies import Once


def running(worker="report: Found", phase="", plan="", copies=1):
    return f"""
        agents:
          lead:
            turns:
              - {{when: stop, script: [stop_workflow: audit]}}
              - repeat: true
                script:
                  - workflow:
                      name: audit
                      phases:
                        - {{name: Scan, delegate: {{agent: w, task: x, copies: {copies}}}{phase}}}
                      {plan}
                  - say: <<reports.audit>>
          w: {{config: ASKS, script: [{worker}]}}
    """


def run_events(events):
    return [e["type"].removeprefix("workflow_run.") for e in events if "workflow_run." in e["type"]]


def ending(session):
    return session.events(type="workflow_run.status_ended")[-1]["result"]


def test_a_run_goes_through_its_phases_and_then_the_agent_gets_a_turn(rig):
    session = rig(running())
    assert run_events(session.events()) == [
        "created",
        "status_running",
        "phase_started",
        "phase_ended",
        "status_ended",
    ]
    (created,), (started,), (ended,) = (
        session.events(type=f"workflow_run.{each}")
        for each in ("created", "phase_started", "phase_ended")
    )
    assert created["phases"][0]["id"] == started["workflow_run_phase_id"]
    assert ended["phase_started_id"] == started["id"]
    assert session.events(type=CREATED)[0]["workflow_run_id"] == created["workflow_run_id"]
    assert (session.said(), session.types().count("session.status_idle")) == (["completed"], 1)


def test_a_runs_thread_keeps_its_messages_to_itself_and_is_archived(rig):
    session = rig(running())
    assert session.types("w") == [RUNNING, RECEIVED, START, END, THREAD_IDLE, TERMINATED]
    assert session.events("w")[1]["from_session_thread_id"] == session.thread().id
    assert not {SENT, RECEIVED} & set(session.types())
    assert session.thread("w").lifecycle.archived_at


def test_a_run_fails_with_its_error_first(rig):
    session = rig(running(phase=", error: {message: Broke}"))
    assert run_events(session.events())[-3:] == ["phase_ended", "error", "status_ended"]
    assert ending(session) == {
        "type": "error",
        "error": {"type": "program_error", "message": "Broke"},
    }


def test_a_failed_agent_is_run_once_more_and_the_run_still_completes(rig):
    session = rig(running("error: {retry: exhausted}"))
    assert (len(session.threads("w")), ending(session)) == (2, {"type": "completed"})


def test_an_interrupt_ends_no_run_and_naming_its_thread_stops_nothing(rig):
    session = rig(running("hold: h"))
    assert types(session.send(interrupt(session.thread("w").id), interrupt())) == ["user.interrupt"]
    assert session.session.status == "running"
    events = session.release("h")
    assert (run_events(events)[-1], texts(events)) == ("status_ended", [])


def test_the_agent_stops_a_run_when_it_is_asked_to(rig):
    session = rig(running("hold: h"))
    assert texts(session.send(message("stop"))) == ["stopped"]
    assert session.types("w")[-3:] == [END, THREAD_IDLE, TERMINATED]


def test_a_blocked_thread_idles_the_session_and_the_run_stays_open(rig):
    session = rig(running("tool: bash"))
    assert session.stop_reason["type"] == "requires_action"
    for refused in (lambda: session.archive("w"), lambda: session.update(agent={"tools": []})):
        with pytest.raises(ApiError) as refusal:
            refused()
        assert refusal.value.code == "workflow_run_open"
    assert texts(session.send(allow(*session.open_ids()))) == ["completed"]


def test_archiving_the_session_stops_the_run_in_the_history_only(rig):
    session = rig(running("tool: bash"))
    cursor = session.watch()
    session.world.sessions.archive(session.record)
    session.run()
    assert [event.type for event in cursor.read(100)] == ["session.status_terminated"]
    assert session.events()[-1]["result"] == {"type": "stopped"}


def test_a_run_pauses_at_the_budget_and_resumes_when_it_is_raised(rig):
    session = rig(running("usage: {output_tokens: 50000}, compact"), session={"budget": budget(50)})
    assert session.types()[-3:] == ["workflow_run.status_idle", *IDLE[1:]]
    assert run_events(session.update(budget=None)) == [
        "status_running",
        "phase_ended",
        "status_ended",
    ]


def test_a_run_times_out_even_while_it_waits_for_the_client(rig):
    session = rig(running("tool: bash", plan="timeout: 1h"))
    session.advance(3600)
    assert (ending(session)["error"]["type"], session.stop_reason["type"]) == (
        "timeout_error",
        "end_turn",
    )


def test_64_threads_work_at_once_and_the_limit_of_25_does_not_apply(rig):
    session = rig(running("hold: h", copies=65))
    assert len(session.threads("w")) == 64
    session.release("h")
    assert len(session.threads("w")) == 65


def test_a_run_that_needs_more_threads_than_its_limit_fails(rig, monkeypatch):
    monkeypatch.setattr("emulator.engine.features.workflow_runs.MAX_THREADS", 3)
    assert ending(rig(running(copies=4)))["error"]["type"] == "thread_limit_error"


def test_an_eleventh_open_run_is_refused_with_only_an_error(rig):
    session = rig(running("hold: h"))
    for _ in range(9):
        session.send(message())
    events = session.send(message())
    assert run_events(events) == ["error"]
    assert of_type(events, "workflow_run.error")[0]["workflow_run_id"] is None


def test_a_run_is_reported_paused_even_while_the_primary_runs(rig):
    scenario = running("usage: {output_tokens: 50000}, compact", plan="wait: false")
    session = rig(
        scenario.replace("say: <<reports.audit>>", "hold: h"), session={"budget": budget(50)}
    )
    assert (run_events(session.events())[-1], session.session.status) == ("status_idle", "running")


def with_primary(steps, worker):
    return running(worker, plan="wait: false").replace("say: <<reports.audit>>", steps)


def session_statuses(session):
    prefix = "session.status_"
    return [each.removeprefix(prefix) for each in session.types() if each.startswith(prefix)]


@pytest.mark.parametrize(
    "scenario",
    [
        running("error: {type: model_overloaded_error, retry_after: 5s}"),
        with_primary("error: billing_error", "sleep: 5s"),
        with_primary("error: {retry: exhausted}", "sleep: 5s"),
        with_primary("refuse", "sleep: 5s"),
    ],
    ids=["its thread retries", "billing", "exhausted", "refusal"],
)
def test_a_running_run_keeps_the_session_running(rig, scenario):
    session = rig(scenario, quirks=["early_end_turn"])
    assert (session.record.read()["status"], session_statuses(session)) == ("running", ["running"])
    session.advance(5)
    assert (session_statuses(session), ending(session)) == (
        ["running", "idle"],
        {"type": "completed"},
    )


def test_beside_a_running_run_the_only_idle_after_a_billing_error_is_requires_action(rig):
    session = rig(with_primary("error: billing_error", "tool: bash"))
    idles = session.events(type="session.status_idle")
    assert [each["stop_reason"]["type"] for each in idles] == ["requires_action"]


@pytest.mark.parametrize("tool", ["bash", "lookup"])
@pytest.mark.parametrize(
    "end",
    [
        lambda session: session.advance(3600),
        lambda session: session.send(message("stop")),
        lambda session: session.world.sessions.archive(session.record),
    ],
    ids=["timeout", "stop", "archive"],
)
def test_an_open_call_gets_no_result_when_its_run_ends(rig, tool, end):
    scenario = running(f"tool: {tool}", plan="timeout: 1h")
    session = rig(scenario, session={"async_tools": {"type": "enabled"}})
    end(session)
    assert session.types("w")[-1] == TERMINATED
    assert not [each for each in session.types("w") + session.types() if each.endswith("_result")]


def test_a_run_fails_with_unknown_error_when_an_error_terminates_the_session(rig):
    session = rig(with_primary("error: {retry: terminal}", "hold: h"))
    assert run_events(session.events())[-2:] == ["error", "status_ended"]
    assert (ending(session)["type"], ending(session)["error"]["type"]) == ("error", "unknown_error")


def test_every_run_pauses_at_the_budget_although_its_thread_waits_for_the_client(rig):
    scenario = """
        agents:
          lead:
            script:
              - workflow: {name: one, wait: false, phases: [{name: A, delegate: {w: x}}]}
              - workflow: {name: two, wait: false, phases: [{name: A, delegate: {w: x}}]}
              - hold: h
              - usage: {output_tokens: 50000}
          w: {config: ASKS, script: [tool: bash]}
    """
    session = rig(scenario, session={"budget": budget(50)})
    assert run_events(session.release("h")) == ["status_idle"] * 2
    assert session.stop_reason["type"] == "requires_action"
    assert run_events(session.send(*map(allow, session.open_ids()))) == []
    assert run_events(session.update(budget=None)).count("status_ended") == 2


@pytest.mark.parametrize(("moment", "worker"), [("phase_end", "say: x"), ("call", "tool: bash")])
def test_a_policy_can_fail_a_run(rig, moment, worker):
    session = rig(running(worker), send=None)
    session.session.choices = Choices(Once(RunFails, "lead", "program_error", moment=moment))
    session.send(message())
    assert ending(session)["error"]["type"] == "program_error"
    assert (session.said(), session.stop_reason) == (
        ["The workflow's program failed."],
        {"type": "end_turn"},
    )


@pytest.mark.parametrize(
    "mishap", [Fail("unknown_error", "terminal"), Fail("billing_error"), Refuse()]
)
def test_a_policy_can_fail_a_runs_thread_which_is_then_run_once_more(rig, mishap):
    session = rig(running(), send=None)
    session.session.choices = Choices(Once(ModelAnswers, "w", mishap))
    session.send(message())
    assert (len(session.threads("w")), session.said()) == (2, ["completed"])
