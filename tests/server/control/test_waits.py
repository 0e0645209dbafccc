"""A wait ends early when its event can no longer come, and only then."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from emulator import WaitTimeoutError
from tests.harness.events import message, text

# Longer than a test may take, so that a wait which sits it out fails the test.
FOREVER = 3600
FAILING_CHILD = """
timing: instant
agents:
  lead: {id: lead, script: [delegate: {agent: aide, task: x, ALIAS}]}
  aide: {script: [tool: nothing, say: Done]}
"""


@pytest.mark.parametrize(("alias", "name"), [("", "aide"), ("as: scout", "scout")])
def test_a_scenario_error_in_a_child_ends_a_wait_on_that_child(api, handle, alias, name):
    api.load(FAILING_CHILD.replace("ALIAS", alias))
    api.session("lead", initial_events=[message()])
    expected = r'found 0 \(the thread has terminated\)(?s:.*)"aide" has no tool "nothing"'
    with pytest.raises(WaitTimeoutError, match=expected):
        handle.wait_for("agent.message", thread=name, timeout=FOREVER)
    assert handle.wait_for("session.error", thread=name)["error"]["type"] == "unknown_error"


def test_archiving_the_session_ends_a_wait_that_is_under_way(api, handle):
    session = api.session()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(handle.wait_for, "agent.message", timeout=30)
        api.sessions.archive(session.id)
        with pytest.raises(WaitTimeoutError, match="the thread has terminated"):
            waiting.result(timeout=20)


def test_a_wait_outlasts_a_scenario_error_since_the_next_turn_may_succeed(api, handle):
    api.load("timing: instant\nagents: {helper: {turns: [{when: hello, script: [say: Hi]}]}}")
    session = api.session(initial_events=[message("Goodbye")])
    with pytest.raises(WaitTimeoutError, match=r"\(timeout 0.01 s\)(?s:.*)no turn of"):
        handle.wait_for("agent.message", timeout=0.01)
    api.send(session, message("Hello"))
    assert text(handle.wait_for("agent.message")) == "Hi"


def test_a_wait_outlasts_a_thread_whose_name_a_later_one_may_take(api, handle):
    api.load("""
        timing: instant
        agents:
          lead:
            id: lead
            turns:
              - script: [delegate: {aide: Fail}]
              - script: [delegate: {agent: spare, as: aide, task: Work}]
          aide: {turns: [{when: work, script: [say: Done]}]}
          spare: {script: []}
    """)
    session = api.session("lead", initial_events=[message()])
    assert handle.thread("aide").status == "terminated"
    with pytest.raises(WaitTimeoutError, match=r"timeout 0\.01 s"):
        handle.wait_for("agent.message", thread="aide", timeout=0.01)
    api.send(session, message())
    assert text(handle.wait_for("agent.message", thread="aide")) == "Done"
