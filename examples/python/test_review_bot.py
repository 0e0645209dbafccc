import os

import mistakes
import pytest
from review_bot import ReviewFailedError

pytestmark = pytest.mark.scenario("review.yaml", fail_on=["broad_interrupt", "duplicate_answer"])

Review = getattr(mistakes, os.environ.get("MISTAKE", "Review"))
VERDICT = "Review: Ask the accounts team. Tests: 12 passed."


def test_the_verdict_has_both_reports(emulator):
    emulator.release("reading", "testing")
    assert Review("the login fix").verdict() == VERDICT


@pytest.mark.explore(int(os.environ.get("RUNS", 30)), deep=True, may_raise=ReviewFailedError)
def test_it_survives_whatever_the_service_does(emulator):
    emulator.release("reading", "testing")
    assert Review("the login fix", emulator.client).verdict() == VERDICT


def test_a_subagent_has_not_reported_while_it_works(emulator):
    emulator.release("testing")
    review = Review("the login fix", emulator.client)
    emulator.wait_held("reading")
    assert not review.has_reported("reviewer"), (
        "on a child's own log, agent.thread_message_received is its task, not its report"
    )
    emulator.release("reading")
    review.verdict()
    assert review.has_reported("reviewer")


@pytest.mark.scenario(stuck_after=2)
def test_the_reviewer_is_answered_while_the_tester_runs(emulator):
    review = Review("the login fix", emulator.client)
    emulator.wait_held("reading", "testing")
    emulator.release("reading", "testing")
    assert review.verdict() == VERDICT


def test_stopping_the_tester_leaves_the_reviewer_alone(emulator):
    review = Review("the login fix", emulator.client)
    emulator.wait_held("reading", "testing")
    review.stop("tester")
    emulator.wait_for("session.thread_status_idle", thread="tester")
    assert emulator.thread("reviewer").status == "running"
    emulator.release("reading")
    assert review.verdict() == "Review: Ask the accounts team. Tests: "
