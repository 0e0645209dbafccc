"""The page offers only what would have an effect, and exports only what a client could."""

import pytest

from tests.harness.events import message, of_type, texts

GRADED = """
agents:
  lead:
    id: lead
    config: CUSTOM
    grades: [{result: satisfied, grader: [tool: lookup]}]
    script: [say: A draft]
"""
OUTCOME = {
    "type": "user.define_outcome",
    "description": "A poem",
    "rubric": {"type": "text", "content": "It is short."},
}


def on_screen(api):
    return api.look("inspector/feed", world=api.key)["session"]


def controls(thread):
    return {key for key, value in thread.items() if key.startswith("can_be_") and value}


@pytest.fixture(autouse=True)
def instant(api):
    api.control("settings", json={"timing": "instant"})


def test_a_graders_call_can_be_answered_but_its_thread_cannot_be_steered(api):
    api.load(GRADED)
    api.session("lead", initial_events=[OUTCOME])
    lead, grader = on_screen(api)["threads"]
    assert [call["name"] for call in grader["calls"]] == ["lookup"]
    assert (controls(lead), controls(grader)) == ({"can_be_interrupted", "can_be_played"}, set())


def test_at_the_budget_an_unread_report_shows_and_nothing_can_be_interrupted(api):
    api.load("""
    agents:
      lead: {id: lead, script: [delegate: {spender: Work}, say: Done]}
      spender: {script: [usage: {output_tokens: 500000}, report: Spent]}
    """)
    budget = {"type": "limit", "max_list_cost": {"amount": "100", "currency": "USD"}}
    api.session("lead", budget=budget, initial_events=[message()])
    session = on_screen(api)
    assert texts(session["queued"], "agent.thread_message_received") == ["Spent"]
    assert not any(thread["can_be_interrupted"] for thread in session["threads"])


def test_a_graded_session_is_saved_with_its_model_and_its_graders_call(api):
    api.load(GRADED)
    session = api.session("lead", initial_events=[OUTCOME])
    saved = api.look(f"inspector/sessions/{session.id}/scenario")["text"]
    assert f"model: {session.agent.model.id}" in saved
    api.load(saved, "saved")
    replay = api.session("agent_lead", metadata={"scenario": "saved"}, initial_events=[OUTCOME])
    (call,) = of_type(api.history(replay), "agent.custom_tool_use")
    assert call["name"] == "lookup"


def test_a_deleted_session_can_still_be_saved(api):
    api.load("agents: {lead: {id: lead, script: [say: Hi]}}")
    session = api.session("lead", initial_events=[message()])
    api.sessions.delete(session.id)
    assert "say: Hi" in api.look(f"inspector/sessions/{session.id}/scenario")["text"]
