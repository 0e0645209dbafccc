"""A saved scenario is played before it is said to replay its session."""

import pytest

from tests.harness.events import RECEIVED, message, texts

FAILS_LATE = """
agents:
  lead:
    id: lead
    script: [delegate: {agent: a, task: Look, wait: false}, hold: h, error: {retry: %s}]
  a: {script: [think, tool: bash, say: Looking, %s]}
"""


def saved(api, retry, last_step):
    api.control("settings", json={"timing": "instant"})
    api.load(FAILS_LATE % (retry, last_step))
    session = api.session("lead", initial_events=[message()])
    api.control("holds/h/release")
    return api.look(f"inspector/sessions/{session.id}/scenario")


@pytest.mark.parametrize(("retry", "differences"), [("exhausted", 0), ("terminal", 1)])
def test_a_report_from_before_the_coordinator_failed_is_kept(api, retry, differences):
    scenario = saved(api, retry, "report: A cat")
    api.load(scenario["text"], "saved")
    replay = api.session("agent_lead", metadata={"scenario": "saved"}, initial_events=[message()])
    assert texts(api.history(replay), RECEIVED) == ["A cat"]
    assert len(scenario["differences"]) == differences


def test_what_the_replay_loses_is_listed(api):
    differences = saved(api, "terminal", "hold: for_ever")["differences"]
    assert 'the replay lacks this: "a" calls "bash"' in differences
