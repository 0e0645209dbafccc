"""A click or a key never lands on a control that has just moved under it."""

from tests.harness.events import allow, of_type, texts

TWO_CALLS = """
agents:
  lead:
    id: lead
    config: ASKS
    script:
      - tool: [{name: glob, input: {pattern: "*"}}, {name: bash, input: {command: rm -rf /}}]
"""
HELD_CHILD = """
agents:
  lead: {id: lead, script: [delegate: {child: Work}]}
  child: {script: [hold: gate]}
"""


def confirmations(api):
    return [each["result"] for each in api.look("sent", type="user.tool_confirmation")["data"]]


def double_click(inspector, name, until):
    """The page has changed by the time of the second click."""
    mouse = inspector.page.mouse
    mouse.click(*inspector.middle_of(name))
    until.wait_for()
    mouse.down(click_count=2)
    mouse.up(click_count=2)


def test_a_double_click_allows_one_call(api, inspector, watch):
    watch(TWO_CALLS)
    place = inspector.middle_of("Allow glob for lead")
    only_the_second = inspector.find("#waiting > :only-child", has_text="rm -rf")
    double_click(inspector, "Allow glob for lead", until=only_the_second)
    assert inspector.middle_of("Allow bash for lead") == place
    inspector.press("Deny bash for lead")
    inspector.shows("#status", "idle")
    inspector.find("#waiting").wait_for(state="hidden")
    assert confirmations(api) == ["allow", "deny"]


def test_a_call_that_slides_under_the_pointer_takes_no_click_until_it_has_rested(
    api, inspector, watch
):
    session = watch(TWO_CALLS)
    place = inspector.middle_of("Allow glob for lead")
    inspector.stop_time()
    api.send(session, allow(of_type(api.history(session), "agent.tool_use")[0]["id"]))
    inspector.button("Allow glob for lead").wait_for(state="detached")
    inspector.page.mouse.click(*place)
    inspector.pass_time()
    inspector.page.mouse.click(*inspector.middle_of("Deny bash for lead"))
    inspector.find("#waiting").wait_for(state="hidden")
    assert confirmations(api) == ["allow", "deny"]


def test_a_second_enter_allows_no_second_call_and_enter_in_a_reason_denies(api, inspector, watch):
    watch(TWO_CALLS)
    inspector.press("Allow glob for lead")
    inspector.button("Allow glob for lead").wait_for(state="detached")
    inspector.page.keyboard.press("Enter")
    inspector.send("Reason to deny: bash for lead", "Too risky")
    inspector.find("#waiting").wait_for(state="hidden")
    _, denial = api.look("sent", type="user.tool_confirmation")["data"]
    assert (denial["result"], denial["deny_message"]) == ("deny", "Too risky")


def test_an_interrupt_does_not_go_on_to_archive_and_archiving_asks_first(api, inspector, watch):
    session = watch(HELD_CHILD)
    double_click(inspector, "Interrupt child", until=inspector.button("Archive child"))
    assert inspector.find("dialog[open]").count() == 0

    inspector.press("Archive child")
    inspector.shows("dialog", "Archive child?")
    inspector.page.keyboard.press("Enter")  # The way out has the focus.
    inspector.press("Archive child")
    assert api.threads(session)["child"].status == "idle"
    inspector.press("Archive")
    inspector.shows(".thread", "terminated")


def test_start_and_send_do_not_double(api, inspector):
    api.load("timing: instant\nagents: {lead: {script: [say: <<message>>]}}")
    inspector.open(api)
    double_click(inspector, "Start a session", until=inspector.field("Message"))
    inspector.field("Message").fill("Once")
    api.control("faults", json={"request": "sessions.events.send", "until": "reply"})
    for _ in range(2):
        inspector.field("Message").press("Enter")
    inspector.button("Send").dblclick()
    inspector.press("Release reply in all sessions")
    inspector.row("agent.messageOnce").wait_for()
    (session,) = api.sessions.list()
    assert texts(api.history(session)) == ["Once"]


def test_a_second_key_does_not_repeat_a_step_unless_something_was_typed_between(
    api, inspector, watch
):
    session = watch("agents: {lead: {id: lead, outside: true}}")
    inspector.press("Step of lead: Call")
    inspector.stop_time()
    inspector.send("Result (optional): lead", "first")
    inspector.shows(".card.play dd", "first")
    inspector.page.keyboard.press("Enter")
    inspector.button("Call as lead").press("Space")
    inspector.send("Result (optional): lead", "second")
    inspector.shows(".card.play dd", "second")
    assert texts(api.history(session), "agent.tool_result") == ["first", "second"]
