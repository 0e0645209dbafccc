"""A person plays an agent."""

import json

from tests.harness.events import CUSTOM_TOOL, message, of_type, result, texts

SCHEMA = {"type": "object", "properties": {"unit": {"enum": ["celsius"]}}, "required": ["unit"]}


def step(inspector, agent, name):
    inspector.press(f"Step of {agent}: {name}")


def test_a_team_is_played_by_hand_without_a_script(api, inspector):
    api.load("timing: instant\nagents: {lead: {outside: true}, helper: {outside: true}}")
    inspector.open(api)
    inspector.press("Start a session")
    inspector.send("Message", "Begin")
    inspector.shows(".card.play", "Begin")
    inspector.send("What it says: lead", "On it, <<name>>")
    inspector.row("agent.messageOn it").wait_for()
    step(inspector, "lead", "Delegate")
    inspector.send("Task: lead", "Look around")
    step(inspector, "helper", "Tell")
    inspector.send("What it tells the coordinator: helper", "Half way")
    inspector.shows(".card.play", "helperHalf way")
    step(inspector, "helper", "Report")
    inspector.send("Its report: helper", "All clear")
    inspector.row("to lead: All clear").wait_for()
    step(inspector, "lead", "Fail")
    inspector.field("Error: lead").select_option("billing_error")
    inspector.press("Fail as lead")
    inspector.row("billing_error").wait_for()

    (session,) = api.sessions.list()
    history = api.history(session)
    assert texts(history) == ["On it, <<name>>"]
    assert texts(history, "agent.thread_message_received") == ["Half way", "All clear"]


def test_a_clients_agent_is_taken_over_and_calls_its_tool_with_prefilled_input(api, inspector):
    api.load("timing: instant\nagents: {helper: {script: [say: From the script]}}")
    session = api.session(api.agent(tools=[CUSTOM_TOOL | {"input_schema": SCHEMA}]).id)
    inspector.open(api)
    inspector.press("Play helper by hand")
    inspector.find(".choices [aria-pressed=true]").wait_for()
    api.send(session, message())
    step(inspector, "helper", "Call")
    given = inspector.field("Input: helper")
    prefilled = given.input_value()
    assert json.loads(prefilled) == {"unit": "celsius"}

    given.fill("{unit")
    inspector.press("Call as helper")
    inspector.shows(".card.play [role=alert]", "The input is not JSON")
    given.fill(prefilled)
    inspector.press("Call as helper")
    inspector.row("agent.custom_tool_use").wait_for()
    (call,) = of_type(api.history(session), "agent.custom_tool_use")
    assert call["input"] == {"unit": "celsius"}
    api.send(session, result(call["id"], "14"))
    inspector.shows(".card.play", "lookup14")
    inspector.press("End turn as helper")
    inspector.shows("#status", "idle")

    inspector.press("Play helper by hand")
    inspector.find(".choices [aria-pressed=true]").wait_for(state="detached")
    api.send(session, message())
    assert texts(api.history(session)) == ["From the script"]


def test_under_the_policy_auto_the_player_gives_the_verdict(api, inspector, watch):
    session = watch("""
    agents:
      lead:
        id: lead
        outside: true
        config:
          mcp_servers: [{type: url, name: docs, url: "https://docs.example.com/mcp"}]
          tools:
            - type: mcp_toolset
              mcp_server_name: docs
              default_config: {permission_policy: {type: auto}}
    """)
    with inspector.page.expect_response("**/debugging") as lease:  # So it cannot count as stuck.
        step(inspector, "lead", "Call")
    assert lease.value.ok
    inspector.field("Verdict: lead").select_option("The policy auto asks the client")
    inspector.field("Name of the tool: lead").fill("search")
    inspector.send("Result (optional): lead", "See the runbook")
    inspector.press("Allow docs · search for lead")
    inspector.shows(".card.play", "See the runbook")
    assert texts(api.history(session), "agent.mcp_tool_result") == ["See the runbook"]


def test_a_coordinator_can_wait_for_reports_and_a_later_one_brings_a_card(api, inspector, watch):
    watch("""
    agents:
      lead: {id: lead, outside: true, config: {multiagent: {type: coordinator, agents: [a, b]}}}
      a: {script: [report: From a]}
      b: {script: [hold: gate, report: From b]}
    """)

    def delegate(member):
        step(inspector, "lead", "Delegate")
        inspector.field("Wait for the report").uncheck()
        inspector.field("To: lead").select_option(member)
        inspector.send("Task: lead", "Work")

    delegate("a")
    inspector.shows(".card.play", "aarrived; Wait reads it")
    step(inspector, "lead", "Wait")
    inspector.press("Wait as lead")
    inspector.shows(".card.play", "aFrom a")
    delegate("b")
    inspector.shows(".card.play", "bnot in yet")
    inspector.press("End turn as lead")
    inspector.find(".card.play").wait_for(state="detached")
    api.control("holds/gate/release")
    inspector.shows(".card.play", "messageFrom b")


def test_what_is_typed_belongs_to_its_tool_and_no_turn_is_ended_unasked(api, inspector):
    api.control("settings", json={"timing": "instant"})
    api.control("agents", json={"name": "*", "by_hand": True})
    sessions = [api.session(initial_events=[message()]) for _ in range(2)]
    inspector.open(api)
    step(inspector, "helper", "Call")
    is_error = inspector.field("The result is an error")
    is_error.check()
    inspector.field("Tool: helper").select_option("read")
    assert not is_error.is_checked()
    inspector.field("Input: helper").fill('{"offset": 1234567890123456789}')
    inspector.press("Call as helper")
    inspector.row("agent.tool_result").wait_for()
    (call,) = of_type(api.history(sessions[1]), "agent.tool_use")
    assert call["input"] == {"offset": 1234567890123456789}

    step(inspector, "helper", "Say")
    inspector.field("What it says: helper").fill("Not sent")
    inspector.press("End turn as helper")
    inspector.shows("dialog", "What you typed under Say has not been sent")
    inspector.press("Cancel")
    inspector.press("Play any agent by hand")
    inspector.shows("dialog", "This ends 2 open turns in 2 sessions")
    assert len(api.look("turns")["data"]) == 2
    inspector.press("Stop playing")
    inspector.shows("#status", "idle")
