"""What the diagnosis says of one thread."""

from emulator.world.diagnosis.waits import describe, waits_for
from tests.harness.events import budget

TEAM = "agents: {lead: {script: [delegate: {a: x}]}, a: {script: [%s]}}"


def test_a_report_that_the_budget_keeps_unread_is_not_awaited(rig):
    session = rig(TEAM % "usage: {output_tokens: 90000}", session={"budget": budget(5)})
    assert waits_for(session.thread()) == ["the session's budget to be raised"]


def test_a_billing_error_explains_the_idle_that_never_comes(rig):
    session = rig(TEAM % "error: billing_error")
    assert "no session.thread_status_idle follows" in describe(session.thread("a"))
    assert describe(session.thread()).endswith("is idle")
