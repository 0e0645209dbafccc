"""How an agent's function ends when it is unwound, never returns or raises."""

import bdb
import threading
import time

import anthropic
import pytest

from emulator import Emulator, EmulatorError
from emulator.server.web import driver
from emulator.testing import functions
from tests.harness.clients import converse
from tests.harness.events import (
    ASKING_TOOLSET,
    CUSTOM_TOOL,
    TOOLSET,
    interrupt,
    message,
    of_type,
    texts,
)
from tests.harness.projects import ALONE, project

TOOLS = {"tools": [ASKING_TOOLSET, CUSTOM_TOOL]}


@pytest.fixture
def handle(handle):
    handle.configure(timing="instant")
    return handle


def our_threads():
    names = (each.name for each in threading.enumerate())
    return [name for name in names if name.startswith(("emulator: function", "emulator: turns"))]


# Unwinding


@pytest.mark.parametrize("cause", ["interrupt", "archive", "delete", "reset", "close"])
def test_a_waiting_function_is_unwound(api, handle, cause):
    unwound, went_on = threading.Event(), []

    @handle.agent("a", id="a", config=TOOLS)
    def a(turn):
        try:
            went_on.append(turn.tool("lookup"))
        except Exception as error:
            went_on.append(error)
        finally:
            unwound.set()

    session = api.session("a", initial_events=[message()])
    handle.wait_for("agent.custom_tool_use")
    {
        "interrupt": lambda: api.send(session, interrupt()),
        "archive": lambda: api.sessions.archive(session.id),
        "delete": lambda: api.sessions.delete(session.id),
        "reset": handle.reset,
        "close": handle.close,
    }[cause]()
    assert unwound.wait(10)
    handle.close()
    assert (went_on, our_threads()) == ([], [])
    assert api.look("diagnosis")["errors"] == api.look("agents")["data"] == []


def test_a_function_that_never_returns_is_in_the_diagnosis_and_is_unwound(api, handle, monkeypatch):
    monkeypatch.setattr(driver, "_FUNCTION_SECONDS", 0.01)
    monkeypatch.setattr(functions, "_UNWINDING_SECONDS", 0.1)
    handle.configure(stuck_after="50ms")

    @handle.agent("helper")
    def helper(turn):
        while True:
            time.sleep(0.001)

    session = api.session(initial_events=[message()])
    problem = (
        r"test_function_endings.py:\d+, waiting for the next step of the function that plays it"
    )
    with pytest.raises(anthropic.APIError, match=problem):
        list(api.sessions.events.stream(session.id))
    handle.close()
    assert our_threads() == []


def test_a_function_at_a_breakpoint_is_not_stuck_and_outlasts_waits(
    api, handle, server, monkeypatch
):
    monkeypatch.setattr(driver, "_FUNCTION_SECONDS", 0.01)
    monkeypatch.setattr(functions, "_BUSY_POLL_SECONDS", 0.01)
    is_excused, has_waited = threading.Event(), threading.Event()
    world = server.app.worlds.live[api.key]
    world.world.watchdog.stand_down = lambda seconds: is_excused.set()
    wait_failed = world.wait_failed
    world.wait_failed = lambda *problem: has_waited.set() or wait_failed(*problem)

    class Prompt(bdb.Bdb):
        def user_line(self, frame):
            has_waited.wait(10)
            self.set_continue()

    @handle.agent("helper")
    def helper(turn):
        Prompt().set_trace()
        turn.say("Continued")

    api.session(initial_events=[message()])
    assert is_excused.wait(10)
    assert texts([handle.wait_for("agent.message", timeout=0.3)]) == ["Continued"]


# Mistakes


class UnprintableError(Exception):
    def __str__(self):
        raise NotImplementedError


def fail(error):
    raise error


async def play_async(turn):
    turn.say("Never said")


@pytest.mark.parametrize(
    ("function", "raised", "problem"),
    [
        (lambda turn: {}["key"], KeyError, "key"),
        (lambda turn: pytest.fail("Not so"), pytest.fail.Exception, "Not so"),
        (lambda turn: turn.sleep("soon"), EmulatorError, "sleep: expected a duration"),
        (lambda turn: [turn.refuse(), turn.say("More")], EmulatorError, '"helper" has ended'),
        (lambda turn: "Hello", EmulatorError, "pass it to turn.say"),
        (lambda turn: play_async(turn), EmulatorError, "play_async.*whose body never runs"),
        (lambda turn: (turn.say(each) for each in "ab"), EmulatorError, "whose body never runs"),
        (lambda turn: fail(ValueError("half \ud83d a pair")), ValueError, "a pair"),
        (lambda turn: fail(UnprintableError()), UnprintableError, None),
    ],
)
def test_what_a_function_raises_is_raised_when_the_handle_closes(
    api, handle, function, raised, problem
):
    handle.agent("helper")(function)
    assert api.answer() == []
    with pytest.raises(raised, match=problem):
        handle.close()
    (error,) = api.look("diagnosis")["errors"]
    assert f'"helper" failed: {raised.__name__}' in error["message"]


def test_an_exception_ends_the_turn_so_that_no_client_hangs(api):
    with pytest.raises(ZeroDivisionError), Emulator.connect(api.url, api.key) as handle:  # noqa: PT012
        handle.agent("helper")(lambda turn: 1 / 0)
        events = converse(api.client, api.session().id)
    assert "ZeroDivisionError" in of_type(events, "session.error")[0]["error"]["message"]


def test_what_cannot_be_a_function_is_refused_at_once(handle):
    async def helper(turn):
        pass

    with pytest.raises(EmulatorError, match="no async or yield"):
        handle.agent("helper")(helper)
    with pytest.raises(EmulatorError, match=r'@emulator.agent\("name"\)'):
        handle.agent(helper)
    with pytest.raises(EmulatorError, match="the API would refuse this"):
        handle.agent("helper", config={"tools": [TOOLSET, TOOLSET]})(print)


def test_the_fixture_fails_a_test_with_the_functions_traceback_and_leaves_no_thread(pytester):
    tests = """
    def test_wrong(emulator):
        @emulator.agent("helper")
        def helper(turn):
            turn.say("Hi")
            assert turn.message == "Goodbye"

        assert app.ask(anthropic.Anthropic()) == ["Hi"]

    @pytest.mark.scenario(timing="instant")
    def test_left_waiting(emulator):
        emulator.agent("a", id="a")(lambda turn: turn.hold("gate"))
        beta, go = emulator.client.beta, {"type": "text", "text": "Go"}
        beta.sessions.create(
            agent="a",
            environment_id=beta.environments.create(name="e").id,
            initial_events=[{"type": "user.message", "content": [go]}],
        )
        emulator.wait_held("gate")

    @pytest.mark.explore(3)
    def test_explored(emulator):
        emulator.agent("helper")(lambda turn: turn.say(turn.message))
        assert app.ask(anthropic.Anthropic()) == ["Hello"]

    @pytest.mark.explore(2, deep=True)
    def test_explored_deeply(emulator):
        emulator.agent("helper")(lambda turn: turn.say(turn.message))
        assert app.ask(anthropic.Anthropic()) == ["Hello"]
    """
    run = project(pytester, tests).runpytest(*ALONE)
    run.assert_outcomes(passed=3, failed=1)
    run.stdout.fnmatch_lines(['>*assert turn.message == "Goodbye"', "E*'Hello' == 'Goodbye'"])
    assert our_threads() == []
