"""A bug of ours, wherever it is, reaches the client and fails the test."""

import anthropic
import pytest

from emulator import EmulatorError
from emulator.server.web import routing
from tests.harness.events import message
from tests.harness.projects import ALONE, project


@pytest.fixture
def bug(monkeypatch):
    """Writing the next reply fails."""
    reply = routing.reply

    def broken(_):
        monkeypatch.setattr(routing, "reply", reply)
        raise KeyError("planted")

    return lambda: monkeypatch.setattr(routing, "reply", broken)


def test_it_is_a_500_and_an_error_of_that_world_with_the_traceback(api, handle, bug):
    bug()
    with pytest.raises(anthropic.InternalServerError, match="a bug in the emulator"):
        api.agent()
    [error] = handle.diagnosis()["errors"]
    assert error["code"] == "internal_error"
    assert "in broken\n" in error["message"]
    assert error["message"].endswith("KeyError: 'planted'")


def test_one_in_the_control_api_is_recorded_too(handle, bug):
    bug()
    with pytest.raises(EmulatorError, match="a bug in the emulator"):
        handle.threads()
    assert [error["code"] for error in handle.diagnosis()["errors"]] == ["internal_error"]


def test_it_fails_the_test_though_the_app_swallows_it(pytester):
    tests = """
        def test_it(emulator, monkeypatch):
            with monkeypatch.context() as patch, pytest.raises(anthropic.APIError):
                patch.setattr("emulator.server.web.routing.reply", lambda _: 1 / 0)
                app.ask(emulator.client)
    """
    outcome = project(pytester, tests).runpytest(*ALONE)
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(["emulator: internal_error: *", "ZeroDivisionError*"])


def planted(*_, **__):
    raise KeyError("planted")


SLEEPER = "agents: {solo: {script: [sleep: 1h, say: Hello]}}"


def test_one_in_a_step_after_a_sleep_ends_the_turn_on_the_stream(rig, monkeypatch):
    session = rig(SLEEPER, fails=True)
    monkeypatch.setattr("emulator.scenario.steps.Say.action", planted)
    added = session.advance(3600)
    assert "a bug in the emulator: KeyError('planted')" in session.error
    assert added[-1]["stop_reason"] == {"type": "retries_exhausted"}
    [error] = session.world.findings.errors
    assert error.code == "internal_error"
    assert "in planted\n" in error.message


@pytest.mark.parametrize(
    "broken", ["emulator.engine.pauses.resume", "emulator.engine.status.settle"]
)
def test_one_that_leaves_no_orderly_way_out_ends_the_stream_with_an_error(
    api, handle, monkeypatch, broken
):
    handle.load({"agents": {"*": {"script": [{"sleep": "1h"}]}}})
    session_id = api.session().id
    events = api.client.beta.sessions.events
    with events.stream(session_id) as stream:
        events.send(session_id, events=[message()])
        monkeypatch.setattr(broken, planted)
        handle.advance(3600)
        with pytest.raises(anthropic.APIStatusError, match="a bug in the emulator"):
            list(stream)
    assert api.client.beta.sessions.retrieve(session_id).status == "idle"
    assert "in planted\n" in handle.diagnosis()["errors"][0]["message"]
