"""No mistake passes in silence: each fails its test, or shows in pytest's summary."""

import anthropic
import pytest

from tests.harness.events import message
from tests.harness.projects import ALONE, project

PICKY = """
environments: [env]
agents:
  helper: {id: helper, turns: [{when: Hello, script: [say: Hi]}]}
"""

TESTS = """
    pytestmark = pytest.mark.scenario("scenario.yaml")

    def send(emulator, text):
        sessions = emulator.client.beta.sessions
        session = sessions.create(agent="helper", environment_id="env")
        content = [{"type": "text", "text": text}]
        sessions.events.send(session.id, events=[{"type": "user.message", "content": content}])
        return session

    @pytest.mark.parametrize("timing", ["patient", "realistic"])
    def test_sends_and_returns(emulator, timing):
        emulator.configure(timing=timing)
        send(emulator, "Bye")

    def test_resets(emulator):
        app.ask(emulator.client, "Bye")
        emulator.reset()

    def test_has_a_pending_function(emulator):
        emulator.agent("helper", id="helper")(lambda turn: 1 / 0)
        send(emulator, "Hello")

    @pytest.fixture
    def says_bye(emulator):
        yield
        app.ask(emulator.client, "Bye")

    def test_fails_in_teardown(says_bye):
        pass

    @pytest.mark.parametrize("number", [1, 2])
    def test_walks_away(emulator, number):
        send(emulator, "Hello")

    def test_does_nothing(emulator):
        pass
"""


def test_errors_fail_whenever_they_come_and_warnings_get_a_line_for_each_code(pytester):
    outcome = project(pytester, TESTS, PICKY).runpytest(*ALONE, "-Werror", "-rfE")
    outcome.assert_outcomes(passed=4, failed=4, errors=1)
    outcome.stdout.fnmatch_lines(
        [
            "left_running in 2 tests, first test_app.py::test_walks_away?1?: *",
            "no_request in 1 test, test_app.py::test_does_nothing: *",
            "FAILED *::test_has_a_pending_function - ZeroDivisionError*",
            "ERROR *::test_fails_in_teardown - Failed: emulator: scenario_error*",
        ]
    )


def test_the_verdict_plays_pending_turns_and_a_worlds_own_starts_anew_at_a_reset(api, handle):
    api.load(PICKY)
    api.send(api.sessions.create(agent="helper", environment_id="env"), message("Bye"))
    assert "scenario_error" in api.http.get("/_emulator/verdict?scope=world").text
    api.control("reset")
    assert api.http.get("/_emulator/verdict?scope=world").status_code == 200
    assert [each["code"] for each in api.control("judgement")["failures"]] == ["scenario_error"]


def test_an_error_is_listed_under_its_session_although_it_quotes_another(api, handle):
    api.load(PICKY)
    first, second = (api.sessions.create(agent="helper", environment_id="env") for _ in "ab")
    api.send(second, message(f"What about {first.id}?"))
    api.control("judgement")
    assert [len(handle.diagnosis(session=each.id)["errors"]) for each in (first, second)] == [0, 1]


@pytest.mark.parametrize("path", ["messages/count_tokens", "messages/batches", "complete"])
def test_a_part_of_the_messages_api_that_is_not_emulated_is_a_warning(api, path):
    assert api.http.post(f"/v1/{path}", json={}).status_code == 404
    assert [each["code"] for each in api.control("judgement")["warnings"]] == ["not_emulated"]


def test_the_normalised_timeline_masks_a_secret_in_an_event(api):
    api.control("settings", json={"timing": "instant"})
    api.send(api.session(), message("My key is sk-ant-api03-abcdefgh"))
    rows = api.look("timeline", normalized=True)["data"]
    assert "sk-ant" not in str(rows)
    assert "You said: My key is ***" in str(rows)


def test_a_reply_that_a_fault_holds_back_is_not_stuck_while_someone_is_debugging(api, handle):
    handle.configure(stuck_after=0.05, faults=[{"request": "agents.list", "until": "later"}])
    api.control("debugging", json={"seconds": 60})
    with pytest.raises(anthropic.APITimeoutError):
        api.client.beta.agents.list(timeout=0.3)
    assert handle.diagnosis()["errors"] == []
