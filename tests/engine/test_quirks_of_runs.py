"""What the service may do with a workflow run, though it usually does not."""

import pytest

from emulator.base.errors import ApiError
from tests.harness.events import IDLE, TERMINATED, allow, budget, interrupt, message, texts, types

TWO_PHASES = """
agents:
  lead:
    turns:
      - {when: stop, script: [stop_workflow: audit]}
      - {when: continue, script: [await: audit, say: <<reports.second>>]}
      - script:
          - workflow:
              name: audit
              phases: [{name: A, delegate: {first: x}}, {name: B, delegate: {second: x}}]
          - say: <<reports.second>>
  first: {script: [report: One]}
  second: {config: ASKS, script: [%s, report: Two]}
"""
PAUSES = ["paused_runs", "silently_paused_runs"]
RUN_IDLE, RUN_RUNNING = "workflow_run.status_idle", "workflow_run.status_running"


@pytest.mark.parametrize(("quirk", "events"), list(zip(PAUSES, (1, 0), strict=True)))
def test_an_interrupt_pauses_the_run_until_a_message(rig, quirk, events):
    session = rig(TWO_PHASES % "hold: h", quirks=[quirk])
    paused = types(session.send(interrupt()))
    assert (paused[0], paused[-2:], paused.count(RUN_IDLE)) == ("user.interrupt", IDLE[1:], events)
    assert (session.session.status, session.stop_reason) == ("idle", {"type": "end_turn"})

    assert types(session.send(message("continue"))).count(RUN_RUNNING) == events
    assert session.thread("second").pause.hold == "h"
    assert texts(session.release("h")) == ["Two"]


@pytest.mark.parametrize("quirk", PAUSES)
def test_a_paused_run_does_no_work_after_an_answer_and_can_be_stopped(rig, quirk):
    session = rig(TWO_PHASES % "tool: bash, hold: h", quirks=[quirk])
    session.send(interrupt())
    session.send(allow(*session.open_ids()))
    assert "agent.tool_result" not in session.types("second")
    assert session.stop_reason == {"type": "end_turn"}
    session.send(message("stop"))
    assert session.events(type="workflow_run.status_ended")[0]["result"] == {"type": "stopped"}


def test_raising_the_budget_does_not_resume_a_run_that_an_interrupt_has_paused_too(rig):
    scenario = TWO_PHASES % "usage: {output_tokens: 50000}, tool: bash"
    session = rig(scenario, quirks=["paused_runs"], session={"budget": budget(50)})
    session.send(interrupt())
    assert RUN_RUNNING not in types(session.update(budget=None))
    assert session.types().count(RUN_IDLE) == 1


@pytest.mark.parametrize("action", ["archive", "delete"])
def test_an_open_run_bars_archiving_and_deleting_its_idle_session(rig, action):
    session = rig(TWO_PHASES % "tool: bash", quirks=["workflow_run_open"])
    close = getattr(session.world.sessions, action)
    with pytest.raises(ApiError) as refusal:
        close(session.record)
    assert (refusal.value.status, refusal.value.code) == (400, "workflow_run_open")
    assert texts(session.send(allow(*session.open_ids()))) == ["Two"]
    close(session.record)
    assert session.session.status == "terminated"


def test_a_finished_thread_stays_idle_and_unarchived_until_its_run_ends(rig):
    session = rig(TWO_PHASES % "hold: h", quirks=["unarchived_threads"])
    first = session.thread("first")
    assert (first.status, first.lifecycle.archived_at) == ("idle", None)
    with pytest.raises(ApiError, match="is open"):
        session.archive("first")
    ending = types(session.release("h"))
    assert ending[: ending.index("workflow_run.status_ended")].count(TERMINATED) == 2
    assert all(child.lifecycle.archived_at for child in session.session.children)


def test_a_run_completes_without_starting_its_last_phase(rig):
    session = rig(TWO_PHASES % "think", quirks=["skipped_phase"])
    first, _ = session.events(type="workflow_run.created")[0]["phases"]
    phases = [e["workflow_run_phase_id"] for e in session.events() if ".phase_" in e["type"]]
    assert (phases, session.said()) == ([first["id"]] * 2, ["Two"])
    assert session.events(type="workflow_run.status_ended")[0]["result"] == {"type": "completed"}
