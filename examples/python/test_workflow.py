import os

import pytest
from review_bot import Review, ReviewFailedError

pytestmark = pytest.mark.scenario(
    "review_workflow.yaml", fail_on=["duplicate_answer", "left_running"]
)

VERDICT = "Review: Ask the accounts team. Tests: 12 passed."


@pytest.mark.explore(int(os.environ.get("RUNS", 8)), deep=True, may_raise=ReviewFailedError)
@pytest.mark.parametrize("async_tools", [False, True])
def test_a_workflow_survives_whatever_the_service_does(emulator, async_tools):
    emulator.release("testing")
    assert Review("the login fix", emulator.client, async_tools=async_tools).verdict() == VERDICT


@pytest.mark.scenario(quirks=["silently_paused_runs"])
def test_a_run_that_an_interrupt_has_paused_is_stopped(emulator):
    review = Review("the login fix", emulator.client)
    emulator.wait_held("testing")
    review.send({"type": "user.interrupt"})
    with pytest.raises(ReviewFailedError, match="paused"):
        review.verdict()
    assert emulator.wait_for("workflow_run.status_ended")["result"] == {"type": "stopped"}
