"""Reading a session: its rows, their detail, and finding them."""

import json

import pytest

from tests.harness.events import ASKING_TOOLSET, message, of_type

MARKUP = "<img src=x onerror=alert(1)>"
TEAM = r"""
agents:
  lead: {id: lead, script: [delegate: {reviewer: Review it, tester: Test it}, say: "One\nTwo"]}
  reviewer:
    script: [tool: {name: bash, input: {command: "git diff\ngit log"}, result: Café changed}]
  tester: {script: [report: All passed]}
"""
COPIES = """
agents:
  lead: {id: lead, script: [delegate: {agent: module_reviewer, task: Review, copies: 25}]}
  module_reviewer:
    config: ASKS
    script: [tool: {name: bash, input: {command: pytest tests/test_login.py}}]
"""
IS_WHOLLY_VISIBLE = """(nodes) => nodes.map((node) => {
  const range = new Range();
  range.selectNodeContents(node);
  const box = range.getBoundingClientRect();
  const at = (x) => document.elementFromPoint(x, box.top + box.height / 2);
  const fits = box.width <= node.getBoundingClientRect().width + 1;
  return fits && [box.left + 1, box.right - 1].every((x) => node.contains(at(x)));
})"""


def are_legible(elements):
    """Neither cut short, covered, nor outside the window."""
    elements.first.wait_for()
    return all(elements.evaluate_all(IS_WHOLLY_VISIBLE))


def test_markup_stays_text_everywhere(api, inspector):
    reviewer, tester = f"{MARKUP} reviewer", "<b>tester</b>"
    call = {"name": "bash", "input": {MARKUP: MARKUP}}
    agents = {
        "lead": {"id": "lead", "script": [{"delegate": {reviewer: MARKUP, tester: "Test"}}]},
        reviewer: {"config": {"tools": [ASKING_TOOLSET]}, "script": [{"tool": call}]},
        tester: {"script": [{"hold": MARKUP}]},
    }
    api.load(json.dumps({"timing": "instant", "description": MARKUP, "agents": agents}), MARKUP)
    api.session("lead", title=MARKUP, initial_events=[message(MARKUP)])
    inspector.open(api)
    inspector.field("Search").fill("<img alert(")
    inspector.row("agent.tool_use").click()
    for region in ("#title", "#detail", "#waiting", "#threads", "#world", "#lane-names", ".row"):
        inspector.shows(region, MARKUP)
    assert inspector.find("img[onerror], b").count() == 0


def test_an_emitted_event_of_any_shape_has_a_row_and_a_detail(inspector, watch):
    events = [
        {"type": "workflow_run.created", "phases": 7},
        {"type": "agent.tool_use", "name": {}, "input": [None], "id": "odd"},
        {"type": "agent.tool_result", "tool_use_id": "odd", "content": [None, {"text": {}}]},
        {"type": "session.error", "error": "words", "processed_at": {}},
        {"type": "novel.kind", "to_session_thread_id": {}, "content": 7},
    ]
    script = [{"emit": event} for event in events]
    watch(json.dumps({"agents": {"lead": {"id": "lead", "script": script}}}))
    inspector.timeline.press("Home")
    for event in events:
        inspector.page.keyboard.press("ArrowDown")
        inspector.shows("#detail h2", event["type"])


def test_the_detail_has_a_calls_input_beside_its_result_and_json_on_request(api, inspector, watch):
    session = watch(TEAM)
    inspector.row("agent.tool_use").click()
    assert "reviewer" in inspector.find("#detail .facts").inner_text()
    given, result = inspector.find("#detail .part").all()
    assert "git diff\ngit log" in given.inner_text()
    assert "Café changed" in result.inner_text()
    assert given.bounding_box()["y"] == result.bounding_box()["y"]

    inspector.row("One Two").click()
    assert inspector.find("#detail .prose").inner_text() == "One\nTwo"
    inspector.press("JSON")
    shown = json.loads(inspector.find("#detail pre").inner_text())
    assert [shown] == of_type(api.history(session), "agent.message")
    assert inspector.find(".arrow").count() == 4  # Two tasks and two reports.


def test_the_detail_is_one_tab_from_the_timeline_and_escape_returns(inspector, watch):
    watch(TEAM)
    inspector.timeline.press("Home")
    inspector.shows("#detail", "user.message")
    for key, focused in [("Tab", "detail"), ("Escape", "timeline"), ("/", "search")]:
        inspector.page.keyboard.press(key)
        assert inspector.find(":focus").get_attribute("id") == focused
    inspector.timeline.press("Escape")
    assert inspector.find("#detail").is_hidden()


def test_filters_narrow_the_rows_and_the_address_keeps_the_view(inspector, watch):
    session = watch(TEAM)
    inspector.field("Thread").select_option(label="tester")
    inspector.field("Type").select_option("agent.thread_message_sent")
    assert inspector.rows() == ["tester agent.thread_message_sent to lead: All passed"]
    inspector.find("#filters .link").click()
    inspector.field("Type").select_option("Calls and results")
    inspector.field("Search").fill("CAFE\N{COMBINING ACUTE ACCENT} chan")
    found = ["reviewer agent.tool_result bash Café changed"]
    assert inspector.rows() == found
    assert inspector.find(".row mark").all_inner_texts() == ["Café", "chan"]

    inspector.row("Café").click()
    inspector.page.wait_for_url(lambda url: "event=" in url)
    inspector.page.reload()
    inspector.shows("#detail", "git diff")
    assert (inspector.rows(), inspector.view()["session"]) == (found, session.id)


def test_more_events_than_one_reply_holds_take_a_screenful_of_rows_and_are_all_searched(
    inspector, watch
):
    scenario = f"""
    agents:
      lead: {{id: lead, script: [delegate: {{agent: w, task: x, copies: 25}}]}}
      w: {{script: [{"think, " * 100} emit: {{type: novel.kind, content: 7}}, hold: end]}}
    """
    watch(scenario, "filler " * 100 + "the needle")
    inspector.row('w 25novel.kind{"content":7}').wait_for()
    assert inspector.find(".row").count() < 60
    inspector.field("Search").fill("needle")
    assert are_legible(inspector.find(".row mark"))


def test_25_copies_can_be_told_apart_and_answered_in_a_window_of_any_width(inspector, watch):
    watch(COPIES, width=1280, type="tools")
    numbers = inspector.find("#lane-names .number")
    assert are_legible(numbers)
    assert numbers.all_inner_texts() == [str(number) for number in range(1, 26)]
    last = inspector.row("module_reviewer 25")
    assert "pytest tests/test_login.py" in last.inner_text()
    assert are_legible(last.locator(".rest, .summary"))

    last.click()
    first_answer = inspector.find("#waiting .primary").first
    for width in (700, 390):
        inspector.resize(width)
        assert are_legible(last.locator(".rest, .summary"))
        assert are_legible(inspector.find("#detail h2").or_(first_answer))
    inspector.press("Sessions")
    assert are_legible(inspector.button("Start a session"))


def test_a_lane_stops_being_thick_at_an_error_that_has_no_thread_status(inspector, watch):
    watch("""
    agents:
      lead: {id: lead, script: [delegate: {child: Work}, error: {retry: terminal}]}
      child: {script: [error: billing_error]}
    """)
    last = inspector.row("status_terminated").last.bounding_box()
    middle = last["y"] + last["height"] / 2
    ends = inspector.find(".run").evaluate_all(
        "(runs) => runs.map((run) => run.getBoundingClientRect().bottom)"
    )
    assert [end for end in ends if end > last["y"]] == [pytest.approx(middle, abs=1)]


def test_a_workflows_rows_name_their_phases(inspector, watch):
    watch("""
    agents:
      lead:
        id: lead
        script: [workflow: {name: audit, phases: [{name: Scan, delegate: {scanner: Look}}]}]
      scanner: {script: [hold: gate]}
    """)
    assert inspector.shows(".row", "phase_started").split()[-2:] == ["audit", "Scan"]
    assert inspector.button("Interrupt scanner").count() == 0  # Only its run can stop it.


def test_a_message_is_previewed_while_it_is_written(api, inspector):
    api.load("timing: realistic\nagents: {lead: {id: lead, script: [say: Half way, hold: gate]}}")
    api.session("lead", initial_events=[message()])
    api.advance(60)
    inspector.open(api)
    inspector.shows(".row.preview", "Half way")
    api.control("holds/gate/release")
    api.advance(60)
    inspector.row("agent.messageHalf way").wait_for()
    assert inspector.find(".row.preview").count() == 0
