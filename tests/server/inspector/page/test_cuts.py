"""What a fault or an outage has done is said in words, and never looks like a success."""

from tests.harness.events import message

HELD = "agents: {lead: {id: lead, script: [hold: gate, say: First, say: Second]}}"


def test_a_cut_follows_the_last_event_delivered_and_its_fault_counts_it(api, inspector, watch):
    session = watch(HELD)
    inspector.press("Inject a fault")
    inspector.field("On").select_option("A stream")
    inspector.field("When").select_option("After agent.message")
    inspector.field("Times").fill("2")
    inspector.press("Inject")
    assert "armed" in inspector.shows("#faults", "after agent.message")
    with api.sessions.events.stream(session.id) as stream:
        inspector.press("Release lead")
        assert [event.type for event in stream] == ["agent.message"]

    inspector.shows("#faults", "struck 1 of 2")
    story = "The stream was ended after agent.message (1 event delivered). Injected fault."
    assert inspector.rows()[-3:] == [
        "lead agent.message First",
        f"lead stream cut {story}",
        "lead agent.message Second",
    ]
    inspector.shows("#problems .card", story)
    inspector.press("Details of stream cut")
    inspector.press("Go to sessions.events.stream")
    inspector.shows("#detail .facts", "200, then cut")


def test_a_stall_a_delay_and_a_drop_each_say_what_happened(api, inspector, watch):
    session = watch(HELD)
    api.control("faults", json={"stream": "primary", "cut": "stall", "until": "mended"})
    with api.sessions.events.stream(session.id):
        inspector.shows("#subtitle", "1 stream open · 1 stalled")
        inspector.shows(".row", "The stream stalled before its first event. Injected fault.")
        inspector.shows("#faults", "struck 1 time")
        api.control("holds/mended/release")
        api.look("health")
        inspector.shows("#problems", "stalled before its first event, and later went on")
    assert "stalled" not in inspector.find("#subtitle").inner_text()

    api.control("faults", json={"request": "sessions.events.send", "delay": 0.001})
    api.send(session, message())
    inspector.shows(".row", "200 Injected fault delayed the reply by 0.001 s")
    api.control("faults", json={"request": "sessions.events.send", "drop": True})
    inspector.send("Message", "Lost")
    inspector.shows("[role=alert]", "The connection was dropped. The request had no effect.")
    inspector.shows(".row", "dropped Injected fault dropped the connection")


def test_an_answer_that_found_no_server_says_so_and_then_that_the_server_is_back(inspector, watch):
    watch("agents: {lead: {id: lead, config: ASKS, script: [tool: bash]}}")
    inspector.button("Allow bash for lead").wait_for()
    inspector.page.context.set_offline(True)
    try:
        inspector.press("Allow bash for lead")
        inspector.shows("[role=alert]", "Try again when the server is back")
    finally:
        inspector.page.context.set_offline(False)
    alert = inspector.shows("[role=alert]", "The server is back, so try again")
    assert "did not answer this at" in alert
    inspector.press("Allow bash for lead")
    inspector.row("agent.tool_result").wait_for()
    assert inspector.find("[role=alert]").count() == 0
