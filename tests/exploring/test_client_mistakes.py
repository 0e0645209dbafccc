"""Each mistake is caught under the conditions that provoke it, and the example client is not.

The three that the example itself shows are in testing/test_examples.py.
"""

import pytest
from review_bot import Review, ReviewFailedError

from emulator import Emulator
from tests.exploring import careless
from tests.harness.api import ROOT, SCENARIOS

VERDICT = "Review: Ask the accounts team. Tests: 12 passed."
MISTAKES = {"duplicate_answer", "duplicate_message", "left_running", "stuck"}
SEND = {"request": "sessions.events.send", "retry_after": 0}
RETRYING_LEAD = {"extends": "review", "agents": {"lead": {"script": ["error", {"say": VERDICT}]}}}


def objection(url, client, scenario=None, stuck_after=20, **settings):
    """Why a test of this client would fail, if it would."""
    with Emulator.connect(url) as emulator:
        emulator.configure(stuck_after=stuck_after, **settings)
        emulator.load(ROOT / "examples/python/review.yaml")
        if scenario:
            emulator.load(scenario)
        emulator.release("reading", "testing")
        quiet = 0.05 if client is Review else 30
        try:
            verdict = client("the fix", emulator.client, quiet_seconds=quiet).verdict()
        except Exception as error:
            return repr(error)
        diagnosis = emulator.diagnosis()
        found = MISTAKES & {each["code"] for each in diagnosis["errors"] + diagnosis["warnings"]}
        return " ".join(sorted(found)) or (None if verdict == VERDICT else f"verdict {verdict}")


@pytest.mark.parametrize(
    ("client", "conditions", "expected"),
    [
        ("ConfirmsWithATooluId", {}, "the open calls are sevt_"),
        ("TakesAnyIdleForSuccess", {}, "verdict None"),
        ("TakesAnyEndTurnForSuccess", {"quirks": ["early_end_turn"]}, "verdict None"),
        ("TakesEveryErrorForFatal", {"scenario": RETRYING_LEAD}, "An unknown error occurred"),
        ("SendsBeforeItSubscribes", {"timing": "instant"}, "streams never replay"),
        ("ReconnectsWithoutTheHistory", {"faults": [{"stream": "primary", "after": 3}]}, "stuck"),
        ("Plain", {"faults": [{"stream": "primary", "after": 3}]}, "the events ended"),
        ("Plain", {"faults": [{"stream": "primary", "cut": "reset"}]}, "APIConnectionError"),
        ("ReadsTheHistoryOnceIdle", {"quirks": ["history_lag"]}, "IndexError"),
        ("ReadsOnlyTheFirstPage", {"quirks": ["page_size"]}, "IndexError"),
        ("AnswersWhatEachIdleLists", {"quirks": ["stale_idle"]}, "duplicate_answer"),
        ("LooksUpAChildsCallsAtItsIdle", {"quirks": ["idle_before_call"]}, "KeyError"),
        (
            "LetsTheSdkRetryASend",
            {"scenario": RETRYING_LEAD, "faults": [SEND | {"status": 500, "applied": True}]},
            "duplicate_message",
        ),
        ("GivesUpAfterARefusedResult", {"faults": [SEND | {"status": 400, "skip": 2}]}, "stuck"),
        ("WalksAway", {"timing": "realistic"}, "left_running"),
        ("ArchivesAtOnce", {"quirks": ["status_lag"]}, "cannot be archived while its status is"),
        ("InventsAField", {}, 'unknown field "thread"'),
    ],
)
def test_a_mistake_is_caught_and_the_example_client_is_not(server, client, conditions, expected):
    hangs = {"stuck_after": 0.3} if expected in ("stuck", "streams never replay") else {}
    assert expected in objection(server.url, getattr(careless, client), **conditions, **hangs)
    if conditions.get("timing") != "realistic":
        # In place of a refused result, the example sends an error result.
        refused = client == "GivesUpAfterARefusedResult"
        tolerated = "verdict Review: Ask . Tests: 12 passed." if refused else None
        assert objection(server.url, Review, **conditions) == tolerated


def test_the_example_client_survives_the_shipped_bad_day(emulator):
    emulator.load(SCENARIOS / "unreliable_service.yaml", timing={"child_grace": 0})
    assert (
        Review("x", emulator.client, quiet_seconds=0.05).verdict()
        == "Review: Looks fine. Tests: 12 passed."
    )
    assert "unused_fault" not in {warning["code"] for warning in emulator.warnings}


@pytest.mark.parametrize(
    ("tester", "problem"),
    [
        ([{"error": {"retry": "terminal"}}], "tester failed"),
        ([{"hold": "testing"}], "a workflow run ended with error"),
    ],
    ids=["a run's thread fails", "the run times out"],
)
def test_the_example_client_notices_a_failure_within_a_workflow(emulator, tester, problem):
    emulator.load(ROOT / "examples/python/review_workflow.yaml")
    emulator.load({"extends": "review_workflow", "agents": {"tester": {"script": tester}}})
    review = Review("x", emulator.client)
    if "hold" in tester[0]:
        emulator.wait_held("testing")
        emulator.advance(24 * 3600)
    with pytest.raises(ReviewFailedError, match=problem):
        review.verdict()
