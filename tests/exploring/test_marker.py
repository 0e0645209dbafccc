import pytest

from tests.harness.api import read_until
from tests.harness.events import message, texts
from tests.harness.projects import ALONE, project

WITH_CACHE = [option for option in ALONE if "cacheprovider" not in option]

SENDS_TWICE = """
    from pathlib import Path

    @pytest.fixture(scope="module")
    def once():
        with open("module.log", "a", buffering=1) as log:
            print("set up", file=log)
            yield
            print("torn down", file=log)

    @pytest.mark.explore(100, deep=True, max_findings=1)
    def test_it(emulator, once):
        app.ask(emulator.client)
        assert len(emulator.sent()) == 1

    def test_next(once):
        assert Path("module.log").read_text().endswith("set up\\n")
"""
PLAN = "--emulator-replay=lost_reply@request/sessions.events.send/primary/user.message/1"


def test_a_failure_is_one_item_with_a_story_a_replay_and_a_place_in_the_cache(pytester):
    outcome = project(pytester, SENDS_TWICE).runpytest(*WITH_CACHE)
    outcome.assert_outcomes(failed=1, passed=1)
    outcome.stdout.fnmatch_lines(
        [
            "*assert 2 == 1",
            '*user.message *"Hello"',
            "Finding * failed_assertion: when the reply to a user.message is lost and *",
            "    - the user.message took effect, but its reply was lost * again (documented)",
            "    > sessions.events.send user.message: 500, after it took effect",
            "  It raised AssertionError: assert 2 == 1",
            "  Its last request came from *app.py:*: beta.sessions.events.send(*",
            "  Fix: A write that failed may have taken effect*",
            "*maxRetries: 0*",
            f"  Replay it with: {PLAN}",
        ]
    )
    assert (pytester.path / "module.log").read_text() == "set up\ntorn down\n"
    pytester.runpytest(*WITH_CACHE).stdout.fnmatch_lines(["*1 finding in 7 runs*"])
    pytester.runpytest(*ALONE, PLAN).stdout.fnmatch_lines(["The replay failed*", "*1 failed*"])


VERDICTS = """
    class GaveUp(Exception):
        pass

    def ask(emulator, giving_up):
        if not app.ask(emulator.client):
            raise giving_up

    explored = pytest.mark.explore(deep=True, may_raise=(GaveUp, AssertionError))

    @explored
    def test_named(emulator):
        ask(emulator, GaveUp())

    @explored
    def test_group(emulator):
        ask(emulator, ExceptionGroup("tasks", [GaveUp()]))

    @explored
    def test_other(emulator):
        ask(emulator, KeyError())

    @explored
    def test_assertion(emulator):
        ask(emulator, AssertionError())

    def test_without_the_marker(emulator):
        ask(emulator, GaveUp())

    def test_without_the_emulator():
        pass
"""


def test_after_a_fatal_choice_only_what_may_raise_names_passes_and_never_an_assertion(pytester):
    plan = "--emulator-replay=refused@model/primary/1,eof@connect/nobody"
    outcome = project(pytester, VERDICTS).runpytest(*ALONE, "-rf", plan)
    outcome.assert_outcomes(passed=3, failed=3)
    outcome.stdout.fnmatch_lines(
        [
            "*::test_named: The replay passed. In it:",
            '  - the model request of "helper" ended in a refusal (documented)',
            "The test never met the point of: eof@connect/nobody",
            *(f"FAILED *::test_{name} *" for name in ("other", "assertion", "without_the_marker")),
        ]
    )


ENDINGS = """
    import threading

    explored = pytest.mark.explore(3, deep=True, skip="stall")

    @explored
    def test_passes(emulator):
        assert app.ask(emulator.client)

    class TestInAClass:
        @explored
        def test_resets(self, emulator):
            assert not vars(self)
            self.has_run = True
            emulator.reset()
            assert app.ask(emulator.client)
            emulator.reset()

    @pytest.fixture
    def picky(emulator):
        yield
        assert {request["status"] for request in emulator.requests()} == {200}

    @explored
    def test_fails_in_teardown(emulator, picky):
        emulator.client.beta.agents.list()

    @explored
    def test_fails_plainly(emulator):
        assert not app.ask(emulator.client)

    @explored
    @pytest.mark.scenario(stuck_after=0.2)
    def test_waits_for_a_thread_that_has_died(emulator):
        emulator.client.beta.agents.list()
        threading.Event().wait()

    @explored
    def test_skips(emulator):
        pytest.skip()

    @pytest.fixture
    def broken():
        raise OSError("no database")

    @explored
    def test_cannot_start(emulator, broken):
        pass
"""


def test_each_way_of_ending_is_reported_once(pytester):
    outcome = project(pytester, ENDINGS).runpytest(*ALONE)
    outcome.assert_outcomes(passed=3, failed=2, skipped=1, errors=2)
    outcome.stdout.fnmatch_lines(
        [
            "  Replay it with: --emulator-replay=500@request/agents.list/1",
            "*no database",
            "*_ test_fails_plainly _*",
            "The test fails with nothing going wrong, so it was not explored.",
            ">*threading.Event().wait()",
            "*emulator: stuck: the client is waiting, and nothing has happened for 0.2 s",
            "*::test_passes: 3 runs passed, and tried * of the * points seen.",
            "  skipped: stall",
            "Without may_raise, no fatal choice was made*",
            "*::test_resets: 3 runs passed, and tried 5 of *",
        ]
    )


SILENT = """
    PLAN = "eof@event/primary/session.status_running/1"

    @pytest.mark.explore(3)
    def test_makes_no_request(emulator):
        pass

    @pytest.mark.explore(replay="500@request/agents.retrieve")
    def test_meets_no_point(emulator):
        app.ask(emulator.client)

    @pytest.mark.explore(3, deep=True)
    def test_has_a_subtest(emulator, subtests):
        emulator.client.beta.agents.list()
        with subtests.test("at once"):
            assert len(emulator.requests()) == 1

    @pytest.mark.explore(replay=PLAN)
    @pytest.mark.scenario(fail_on="missed_answer")
    def test_names_a_check(emulator):
        app.ask(emulator.client)

    @pytest.mark.explore(3, cuts=True)
    def test_is_warned(emulator):
        app.ask(emulator.client)

    @pytest.mark.explore(3, cuts=True, known="d04e74, abcdef")
    def test_knows_its_bug(emulator):
        assert app.ask(emulator.client)

    @pytest.mark.explore(replay="exhausted@model/child/1")
    @pytest.mark.scenario(timing="instant")
    def test_has_a_function_that_raises_after_a_fatal_choice(emulator):
        @emulator.agent("helper")
        def helper(turn):
            assert turn.delegate({"child": "x"}) == {"child": "Fine"}

        emulator.agent("child")(lambda turn: turn.report("Fine"))
        beta = emulator.client.beta
        roster = {"type": "coordinator", "agents": [beta.agents.create(name="child", model=M).id]}
        beta.sessions.create(
            agent=beta.agents.create(name="helper", model=M, multiagent=roster).id,
            environment_id=beta.environments.create(name="e").id,
            initial_events=[{"type": "user.message", "content": [{"type": "text", "text": "Go"}]}],
        )

    M = "claude-opus-5"

    @pytest.mark.explore(2)
    def test_exits(emulator):
        emulator.client.beta.agents.list()
        raise SystemExit(1)

    @pytest.mark.explore(6, deep=True)
    def test_skips_after_it_has_failed(emulator):
        emulator.client.beta.agents.list()
        if any(each["status"] == 429 for each in emulator.requests()):
            pytest.skip()
        assert len(emulator.requests()) == 1

    @pytest.mark.explore(replay="unknown_events,eof@event/primry/agent.message/1")
    def test_has_a_misspelt_point_beside_a_quirk(emulator):
        app.ask(emulator.client)
"""


def test_nothing_passes_or_fails_in_silence(pytester):
    outcome = project(pytester, SILENT).runpytest(*ALONE)
    outcome.assert_outcomes(passed=3, failed=7)
    outcome.stdout.fnmatch_lines(
        [
            "The test made no request to the API, so nothing was explored.",
            "The replay met none of its points, so it has shown nothing.",
            "*_ test_has_a_subtest _*",
            "  Replay it with: --emulator-replay=500@request/agents.list/1",
            "Finding * missed_answer: when a stream is cut and is not opened again",
            "Known, and still there: d04e74 failed_assertion: when a stream is cut*",
            "The known finding abcdef no longer occurs*",
        ]
    )
    outcome.stdout.fnmatch_lines(
        ["missed_answer in 1 test, *::test_is_warned: the client ended well*"]
    )


def test_pytest_timeout_starts_afresh_for_each_run(pytester):
    pytester.makeconftest("""
        def pytest_timeout_set_timer(item):
            item.config.timers = getattr(item.config, "timers", 0) + 1

        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"timers: {terminalreporter.config.timers}")
    """)
    tests = "@pytest.mark.explore(2, deep=True)\ndef test_it(emulator): app.ask(emulator.client)"
    options = [option for option in ALONE if "timeout" not in option]
    outcome = project(pytester, tests).runpytest(*options, "--timeout=50")
    outcome.stdout.fnmatch_lines(["timers: 3"])


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("deep=True, may_rase=OSError", 'did you mean "may_raise"'),
        ("deep=True, skip=['stal']", 'unknown kind "stal"; did you mean "stall"'),
        ("deep=True, may_raise='OSError'", "may_raise takes classes of exception"),
        ("may_raise=OSError", "may_raise goes with deep=True"),
        ("known=['oops']", "known: expected the id of a finding"),
        ("max_findings=0", "max_findings is a number from 1"),
        ("replay='500@request/agent.list'", 'did you mean "agents.list"'),
    ],
)
def test_a_bad_marker_is_refused_with_the_cause(pytester, arguments, problem):
    tests = f"@pytest.mark.explore({arguments})\ndef test_it(emulator): pass"
    project(pytester, tests).runpytest(*ALONE).stdout.fnmatch_lines([f"*{problem}*"])


@pytest.mark.explore(6, deep=True, skip=["lost_reply"])
@pytest.mark.scenario({"environments": ["env"], "agents": {"other": {"script": []}}})
def test_agents_that_are_functions_are_explored_like_scripts(emulator):
    @emulator.agent("lead", id="lead")
    def lead(turn):
        turn.say(f"Read {turn.message}")

    sessions = emulator.client.beta.sessions
    session = sessions.create(agent="lead", environment_id="env")
    with sessions.events.stream(session.id) as stream:
        sessions.events.send(session.id, events=[message("it")])
        assert texts(read_until(stream)) == ["Read it"]
