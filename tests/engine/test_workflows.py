import pytest

from emulator.base.errors import ApiError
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
    monkeypatch.setattr("emulator.engine.features.workflows.MAX_THREADS", 3)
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
