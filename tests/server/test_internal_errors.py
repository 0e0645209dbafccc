"""A bug of ours in a request's handler."""

import anthropic
import pytest

from emulator import EmulatorError
from emulator.server.web import routing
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
