"""A search, a selection and the focus stay where the user has put them."""

from tests.harness.events import message

LONG = f"""
agents:
  lead:
    id: lead
    turns:
      - when: Go
        script: [{"say: Filler, " * 40} delegate: {{reviewer: Look}}, {"say: Tail, " * 40}]
      - {{script: [say: The answer]}}
  reviewer: {{script: [tool: {{name: bash, input: {{command: git diff}}}}]}}
"""
IS_IN_TIMELINE = """(row) => {
  const [inner, outer] = [row, row.closest("#timeline")].map((it) => it.getBoundingClientRect());
  return outer.top <= inner.top && inner.bottom <= outer.bottom + 1;
}"""


def focused(inspector):
    return inspector.find(":focus").evaluate("(node) => node.id || node.textContent")


def test_a_found_row_stays_in_view_and_rows_that_come_below_it_are_announced(inspector, watch):
    watch(LONG)
    inspector.row("Tail").first.wait_for()
    inspector.send("Search", "reviewer git diff")
    assert inspector.rows() == ["reviewer agent.tool_use bash git diff"]
    assert focused(inspector) == "timeline"
    inspector.press("1 found · Clear")
    assert inspector.find(".row.selected").evaluate(IS_IN_TIMELINE)
    assert inspector.find("#news").inner_text() == ""

    inspector.send("Message", "More")
    inspector.button("2 new rows").wait_for()
    assert inspector.find(".row.selected").evaluate(IS_IN_TIMELINE)
    inspector.press("2 new rows")
    assert inspector.row("The answer").evaluate(IS_IN_TIMELINE)
    inspector.find("#news button").wait_for(state="detached")


def test_a_search_keeps_its_session_and_starting_another_clears_it(api, inspector, watch):
    first = watch("agents: {lead: {id: lead, script: [say: <<message>>]}}", "needle")
    inspector.field("Search").fill("needle")
    api.session("lead", initial_events=[message("hay")])
    inspector.button("Newer session").wait_for()
    inspector.row("agent.messageneedle").wait_for()
    inspector.page.wait_for_url(lambda url: first.id in url)

    inspector.press("Start a session")
    inspector.shows("#track", "Nothing has happened yet")
    assert inspector.field("Search").input_value() == ""

    inspector.press("Follow the newest session")
    api.control("reset")
    inspector.shows("#notices", f"The world {api.key} was reset or freed at")


def test_the_focus_goes_into_a_drawer_and_back_and_never_under_it(inspector, watch):
    watch("agents: {lead: {id: lead, script: [hold: gate]}}", width=600)
    inspector.button("Interrupt all").wait_for()
    for toggle, drawer in [("Sessions", "world"), ("Threads", "panels")]:
        inspector.find(f"#top .opens-{drawer}").press("Enter")
        assert focused(inspector) == drawer
        for key in ["Tab", "Shift+Tab", "Shift+Tab", "Shift+Tab"]:
            inspector.page.keyboard.press(key)
            assert inspector.find("main :focus").count() == 0
        inspector.find(f"#{drawer} button").first.press("Escape")
        assert focused(inspector) == toggle

    inspector.press("Sessions")
    inspector.resize(1440)
    inspector.page.keyboard.press("/")
    assert focused(inspector) == "search"
