"""Starting a session, answering it and ending it."""

import pytest

from tests.harness.events import message, of_type, texts

HELD = "agents: {lead: {id: lead, script: [hold: gate, say: Through]}}"
CALLING = """
agents:
  lead: {id: lead, config: CUSTOM, script: [tool: {name: lookup, as: found}, say: <<found>>]}
"""


def test_start_runs_the_chosen_scenario_with_an_agent_that_can_lead_it(api, inspector):
    api.control("settings", json={"timing": "instant"})
    api.load_shipped("team", "unreliable_service", "single_agent")
    inspector.open(api)
    assert inspector.field("Agent").inner_text() == "assistant"
    inspector.field("Scenario").select_option("team")
    assert inspector.field("Agent").inner_text() == "lead"
    inspector.press("Start a session")
    inspector.find("#message:focus").wait_for()
    inspector.send("Message", "this")
    inspector.row("Review: Looks fine. Tests: 12 passed.").wait_for()
    assert inspector.find("#subtitle").inner_text().startswith("team ·")
    assert inspector.find("[role=alert]").count() == 0


def test_a_scripted_fault_is_labelled_with_its_line_and_does_not_invite_a_repeat(api, inspector):
    api.control("settings", json={"timing": "instant"})
    api.load_shipped("team", "unreliable_service")
    inspector.open(api)
    inspector.shows("#world", "It scripts 2 faults")
    inspector.press("Start a session")
    inspector.send("Message", "this")
    alert = inspector.shows("[role=alert]", "Scripted fault at unreliable_service:5")
    assert "took effect all the same" in alert
    assert inspector.field("Message").input_value() == ""
    inspector.timeline.press("Home")
    inspector.row("500 Scripted fault at unreliable_service:5").wait_for()


def test_the_browser_does_not_repeat_a_message_whose_reply_was_dropped(api, inspector, watch):
    session = watch("agents: {lead: {id: lead, script: [say: Hi]}}")
    api.control("faults", json={"request": "sessions.events.send", "drop": True, "applied": True})
    inspector.send("Message", "Once")
    inspector.shows("[role=alert]", "took effect all the same")
    assert texts(api.history(session), "user.message") == ["Go", "Once"]


def test_one_child_is_interrupted_and_then_all_threads(api, inspector, watch):
    session = watch("""
    agents:
      lead: {id: lead, script: [delegate: {a: Work, b: Work}]}
      a: {script: [hold: gate]}
      b: {script: [hold: gate]}
    """)
    inspector.press("Interrupt a")
    inspector.button("Archive a").wait_for()
    assert api.threads(session)["b"].status == "running"
    inspector.press("Interrupt all")
    inspector.shows("#status", "idle")


def test_a_custom_call_is_answered_and_meanwhile_a_message_says_why_it_must_wait(
    api, inspector, watch
):
    session = watch(CALLING)
    inspector.send("Message", "Too early")
    inspector.shows("#compose", "waiting on responses")
    assert inspector.button("Send").is_disabled()
    inspector.send("Result: lookup for lead", "42")
    inspector.row("agent.message42").wait_for()
    assert texts(api.history(session), "user.message") == ["Go"]


def test_release_on_a_thread_opens_the_hold_for_its_session_alone(api, inspector, watch):
    first = watch(HELD)
    second = api.session("lead", initial_events=[message()])
    inspector.shows("#subtitle", second.id)
    inspector.press("Release lead")
    inspector.row("Through").wait_for()
    assert api.sessions.retrieve(first.id).status == "running"
    inspector.press("Release gate in all sessions")
    inspector.button("Close gate in all sessions").wait_for()
    assert texts(api.history(first)) == ["Through"]


@pytest.mark.parametrize("status", ["terminated", "deleted"])
def test_a_session_that_ends_with_an_open_call_has_no_dead_controls(api, inspector, watch, status):
    session = watch(CALLING)
    inspector.button("Answer lookup for lead").wait_for()
    if status == "deleted":
        api.sessions.delete(session.id)
    else:
        inspector.press("Archive the session")
        inspector.press("Archive")
    inspector.shows("#status", status)
    acting = ":is(main, #waiting, #panels) :is(textarea, button:not([data-harmless]))"
    assert inspector.find(acting).all_inner_texts() == ["Save as scenario"]
    assert "Waits for" not in inspector.find("#threads").inner_text()


def test_a_fault_is_injected_into_one_session_and_cleared(api, inspector, watch):
    other = watch(HELD)
    session = api.session("lead")
    inspector.shows("#subtitle", session.id)
    inspector.press("Inject a fault")
    inspector.field("Route").select_option("sessions.retrieve")
    inspector.field("Effect").select_option("429 Rate limited")
    inspector.field("In").select_option("This session")
    inspector.field("Times").fill("9")
    inspector.press("Inject")
    inspector.shows("#faults", "status 429, times 9")

    def statuses():
        return [api.http.get(f"/v1/sessions/{each.id}").status_code for each in (session, other)]

    assert statuses() == [429, 200]
    inspector.row("429 Injected fault").wait_for()
    inspector.press("Clear all faults of this world")
    inspector.find("#faults li").wait_for(state="detached")
    assert statuses() == [200, 200]


def test_the_session_on_screen_is_saved_as_a_scenario_that_replays_it(api, inspector, watch):
    watch("""
    agents:
      lead: {id: lead, script: [delegate: {helper: Look}, say: "Seen: <<reports.helper>>"]}
      helper: {script: [report: a cat]}
    """)
    inspector.press("Save as scenario")
    with inspector.page.expect_download() as download:
        inspector.find("dialog .primary").press("Enter")
    assert download.value.suggested_filename.endswith(".yaml")
    api.load(download.value.path().read_text(), "saved")
    replay = api.session("agent_lead", metadata={"scenario": "saved"}, initial_events=[message()])
    history = api.history(replay)
    assert (texts(history), len(of_type(history, "session.thread_created"))) == (["Seen: a cat"], 1)
