"""The inspector in a real Chromium."""

import json

import pytest

from tests.harness.browser import chromium
from tests.harness.events import ASKING_TOOLSET, CUSTOM_TOOL, message, of_type, texts

MARKUP = "<img src=x onerror=alert(1)>"
REVIEWER, TESTER = f"{MARKUP} reviewer", "<b>tester</b>"


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1400, "height": 900})


@pytest.fixture
def page(tab, api):
    """On the test's world. Afterwards, no script has failed or broken the page's policy."""
    tab.set_default_timeout(15_000)
    tab.goto(f"{api.url}/#world={api.key}")
    yield tab
    assert tab.page_errors() == []
    assert [each.text for each in tab.console_messages() if "Policy" in each.text] == []


def load(api, agents, name="test"):
    scenario = {"timing": "instant", "agents": agents}
    api.control("scenarios", content=json.dumps(scenario), params={"name": name})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def row(page, text):
    return page.locator(".row", has_text=text)


def test_a_childs_call_is_allowed_and_another_child_interrupted_and_markup_stays_text(api, page):
    call = {"name": "bash", "input": {"command": MARKUP}}
    lead = [{"delegate": {REVIEWER: MARKUP, TESTER: "Test"}}, {"say": MARKUP}]
    agents = {
        "lead": {"id": "lead", "script": lead},
        REVIEWER: {"config": {"tools": [ASKING_TOOLSET]}, "script": [{"tool": call}]},
        TESTER: {"script": [{"hold": MARKUP}]},
    }
    load(api, agents)
    session = api.session("lead", title=MARKUP, initial_events=[message(MARKUP)])

    page.locator(".card", has_text=f'the release of the hold "{MARKUP}"').wait_for()
    press(page, f"Interrupt {TESTER}")
    row(page, "user.interrupt").wait_for()
    press(page, f"Allow bash for {REVIEWER}")
    row(page, f'agent.message"{MARKUP}"').click()

    history, threads = api.history(session), api.threads(session)
    assert json.loads(page.locator("#detail pre").inner_text()) in of_type(history, "agent.message")
    (confirmation,) = of_type(history, "user.tool_confirmation")
    (interrupt,) = of_type(api.history(session, threads[TESTER].id), "user.interrupt")
    assert confirmation["result"] == "allow"
    assert confirmation["session_thread_id"] == threads[REVIEWER].id
    assert interrupt["session_thread_id"] == threads[TESTER].id
    assert page.locator("#lane-names span").all_text_contents() == ["lead", REVIEWER, TESTER]
    assert page.locator("img[onerror], b").count() == 0
    # Two tasks and one report; the call and its answer.
    assert (page.locator(".arrow").count(), page.locator(".link").count()) == (3, 2)


def test_a_session_is_started_steered_and_archived_from_the_keyboard(api, page):
    script = [{"tool": {"name": "lookup", "as": "found"}}, {"hold": "gate"}, {"say": "<<found>>"}]
    load(api, {"a": {"id": "a", "config": {"tools": [CUSTOM_TOOL]}, "script": script}}, "wanted")
    load(api, {"a": {"script": [{"say": "The other scenario"}]}}, "other")

    page.get_by_label("Scenario").locator("option", has_text="other").wait_for(state="attached")
    with page.expect_response("**/activate"):
        page.get_by_label("Scenario").select_option("wanted")
    press(page, "Start a session")
    page.get_by_label("Message").fill("Go")
    press(page, "Send")
    row(page, "agent.custom_tool_use").wait_for()
    page.get_by_label("Message").fill("Too early")
    press(page, "Send")
    page.get_by_role("alert").filter(has_text="waiting on responses").wait_for()
    page.get_by_label("Result: lookup for a").fill("42")
    press(page, "Answer lookup for a")
    press(page, "Release a")
    row(page, "agent.message").wait_for()
    press(page, "Archive session")
    page.locator("#status", has_text="terminated").wait_for()

    (session,) = api.sessions.list(include_archived=True)
    assert texts(api.history(session)) == ["42"]


def test_25_threads_and_10_000_events_take_a_screenful_of_rows(api, page):
    odd = {"emit": {"type": "novel.kind", "content": 7}}
    agents = {
        "lead": {"id": "lead", "script": [{"delegate": {"agent": "w", "task": "x", "copies": 25}}]},
        "w": {"script": [*["think"] * 400, odd]},
    }
    load(api, agents)
    api.session("lead", initial_events=[message("The very first")])

    row(page, 'w 25novel.kind{"content":7}').wait_for()
    assert int(page.locator("#subtitle").inner_text().split()[0].replace(",", "")) > 10_000
    assert page.locator("#lane-names span").count() == 26
    assert page.locator(".row").count() < 60
    page.get_by_role("listbox", name="Timeline").press("Home")
    assert "The very first" in page.locator("#detail").inner_text()
