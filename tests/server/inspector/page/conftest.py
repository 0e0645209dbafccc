import pytest

from tests.harness.browser import Inspector, chromium
from tests.harness.events import message


# Not for the whole run: while Playwright is open, no other event loop can run on this thread.
@pytest.fixture(scope="package")
def tab():
    with chromium() as browser:
        yield Inspector(browser)


@pytest.fixture
def inspector(tab):
    yield tab
    tab.page.keyboard.press("Escape")  # A dialog or a drawer must not block the next test.
    assert tab.script_errors() == []


@pytest.fixture
def watch(api, inspector):
    """Plays a session of the scenario's agent `lead`, and opens the page on it."""

    def play(scenario, text="Go", **view):
        api.control("settings", json={"timing": "instant"})
        api.load(scenario)
        session = api.session("lead", initial_events=[message(text)])
        inspector.open(api, **view)
        return session

    return play
