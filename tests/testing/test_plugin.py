import pytest

from tests.harness.events import CUSTOM_TOOL
from tests.harness.projects import ALONE, project

HELLO = "agents: {helper: {script: [say: Scripted]}}"


def test_the_fixture_is_a_fresh_world_that_the_sdk_is_pointed_at(pytester, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "real")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    tests = """
        import os

        @pytest.fixture
        def client():
            return anthropic.Anthropic(max_retries=0)

        @pytest.mark.scenario("scenario.yaml")
        def test_with_only_the_marker(client):
            assert "ANTHROPIC_AUTH_TOKEN" not in os.environ
            assert app.ask(client) == ["Scripted"]

        def test_with_only_the_fixture(client, emulator):
            assert client.beta.agents.list().data == []
            assert app.ask(emulator.client) == ["You said: Hello"]

        @pytest.mark.scenario({"agents": {"*": {"script": [{"say": "Dict"}]}}}, seed=1)
        def test_with_a_key_of_its_own(emulator):
            assert app.ask(emulator.client.with_options(api_key="fixed")) == ["Dict"]

        def test_with_neither():
            assert os.environ["ANTHROPIC_AUTH_TOKEN"] == "real"
            assert "ANTHROPIC_BASE_URL" not in os.environ
    """
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    project(pytester, tests, HELLO).runpytest(*ALONE).assert_outcomes(passed=4)


def test_a_scenario_is_looked_for_beside_the_test_and_then_at_the_root(pytester):
    tests = """
        @pytest.mark.parametrize("said", [
            pytest.param("Near", marks=pytest.mark.scenario("scenario.yaml")),
            pytest.param("Root", marks=pytest.mark.scenario("root.yaml")),
            pytest.param(None, marks=pytest.mark.scenario("scenaria.yaml")),
        ])
        def test_it(emulator, said):
            assert app.ask(emulator.client) == [said]
    """
    project(pytester, tests, HELLO).makefile(".yaml", root=HELLO.replace("Scripted", "Root"))
    folder = pytester.mkdir("tests")
    (pytester.path / "test_app.py").rename(folder / "test_app.py")
    (folder / "scenario.yaml").write_text(HELLO.replace("Scripted", "Near"))
    pytester.syspathinsert()
    outcome = pytester.runpytest(*ALONE)
    outcome.assert_outcomes(passed=2, errors=1)
    outcome.stdout.fnmatch_lines(
        ['*no scenario at */tests/scenaria.yaml or *did you mean "scenario.yaml"?']
    )


def test_a_markers_dict_extends_a_loaded_scenario_or_else_the_file_beside_the_test(pytester):
    tests = """
        LOADED = {"name": "scenario", "agents": {"helper": {"script": [{"say": "Loaded"}]}}}

        @pytest.mark.scenario({"name": "mine", "extends": "scenario"})
        def test_the_file(emulator):
            assert app.ask(emulator.client) == ["Scripted"]

        @pytest.mark.scenario(LOADED, {"name": "mine", "extends": "scenario"})
        def test_the_loaded_one(emulator):
            emulator.activate("mine")
            assert app.ask(emulator.client) == ["Loaded"]
    """
    project(pytester, tests, HELLO).runpytest(*ALONE).assert_outcomes(passed=2)


def test_a_scenario_error_fails_the_test_though_the_app_swallows_it(pytester):
    tests = """
        @pytest.mark.scenario("scenario.yaml")
        def test_it(emulator):
            app.ask(emulator.client, "Goodbye")
    """
    outcome = project(
        pytester, tests, "agents: {helper: {turns: [{when: hello, script: []}]}}"
    ).runpytest(*ALONE)
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(
        [
            'emulator: scenario_error: scenario.yaml:1: no turn of "helper" matches "Goodbye"*',
            "*- emulator -*",
            'session sesn_* is idle (scenario "scenario")',
            '*user.message *"Goodbye"',
            "warning unused_turn: scenario.yaml:1: *",
        ]
    )


def test_a_forgotten_call_fails_within_stuck_after_naming_thread_tool_id_and_line(pytester):
    tests = f"""
        @pytest.mark.scenario("scenario.yaml", stuck_after=0.1)
        def test_it(emulator):
            try:
                app.ask(emulator.client, tools=[{CUSTOM_TOOL}])
            except anthropic.APIError:
                pass
    """
    outcome = project(
        pytester, tests, "agents:\n  helper:\n    script:\n      - tool: lookup"
    ).runpytest(*ALONE)
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(
        [
            "emulator: stuck: *",
            '*"helper" (sthr_*user.custom_tool_result for "lookup" (sevt_*, scenario.yaml:4)',
        ]
    )


def test_fail_on_turns_a_warning_into_a_failure(pytester):
    tests = """
        @pytest.mark.scenario("scenario.yaml")
        @pytest.mark.parametrize("_", [
            pytest.param(0, marks=pytest.mark.scenario(fail_on=codes))
            for codes in (["left_running"], ["unused_turn"], "all", ["unused_turns"])
        ])
        def test_it(_):
            pass
    """
    outcome = project(pytester, tests, "agents: {helper: {turns: [{script: []}]}}").runpytest(
        *ALONE
    )
    outcome.assert_outcomes(passed=1, failed=2, errors=1)
    outcome.stdout.fnmatch_lines(['*no warning "unused_turns"; did you mean "unused_turn"?'])


def test_explore_on_a_unittest_method_is_an_error_of_that_test_alone(pytester):
    tests = """
        import unittest

        class Case(unittest.TestCase):
            @pytest.mark.explore(2)
            def test_explored(self):
                pass

            def test_other(self):
                pass
    """
    outcome = project(pytester, tests).runpytest(*ALONE)
    outcome.assert_outcomes(passed=1, errors=1)
    outcome.stdout.fnmatch_lines(["explore cannot repeat a unittest method*"])


BUILT_AT_IMPORT = """
    CLIENT = anthropic.Anthropic()

    @pytest.mark.scenario("scenario.yaml")
    @pytest.mark.parametrize("run", [1, 2])
    def test_it(run):
        assert "127.0.0.1" in str(CLIENT.base_url)
        assert CLIENT.beta.agents.list().data == []
        assert app.ask(CLIENT) == ["Scripted"]
"""


def test_autostart_serves_a_client_that_is_built_at_import(pytester):
    pytester.makeini("[pytest]\nemulator_autostart = true")
    pytester.makeconftest("import os\nassert '127.0.0.1' in os.environ['ANTHROPIC_BASE_URL']")
    project(pytester, BUILT_AT_IMPORT, HELLO).runpytest(*ALONE).assert_outcomes(passed=2)


def test_unused_it_imports_neither_the_server_nor_the_sdk(pytester):
    pytester.makepyfile("""
        import os, sys

        BEFORE = dict(os.environ)

        def test_it(tmp_path):
            assert os.environ.keys() - BEFORE.keys() == {"PYTEST_CURRENT_TEST"} - BEFORE.keys()
            assert "pytest_agents_emulator" in sys.modules
            assert not {"anthropic", "emulator", "pydantic", "uvicorn"} & set(sys.modules)
    """)
    pytester.runpytest_subprocess(*ALONE).assert_outcomes(passed=1)


@pytest.mark.timeout(120)
def test_each_xdist_worker_has_its_own_server(pytester):
    pytester.makeini("[pytest]\nemulator_autostart = true")
    pytester.makepyfile("""
        import os, pathlib

        def test_it(emulator, worker_id):
            assert os.environ["ANTHROPIC_BASE_URL"] == emulator.url
            assert emulator.threads() == []
            pathlib.Path(worker_id + ".url").write_text(emulator.url)
    """)
    pytester.runpytest("-p", "no:asyncio", "-n2", "--dist=each").assert_outcomes(passed=2)
    assert len({path.read_text() for path in pytester.path.glob("*.url")}) == 2


def test_a_fault_or_a_match_that_was_never_used_is_in_pytests_warnings(pytester):
    tests = """
        @pytest.mark.scenario(faults=[{"request": "agents.list", "status": 500}])
        @pytest.mark.scenario({"match": {"nth": 2}, "agents": {"a": {"script": []}}})
        def test_it():
            pass
    """
    outcome = project(pytester, tests).runpytest(*ALONE)
    outcome.stdout.fnmatch_lines(["*the fault on agents.list never fired"])
    outcome.stdout.fnmatch_lines(['*no session took the scenario "scenario"'])


def test_markers_give_the_same_world_at_the_start_and_after_a_reset(pytester):
    tests = """
        import enum

        class Timing(str, enum.Enum):
            INSTANT = "instant"

        FAULT = {"request": "vaults.list", "status": 404}

        @pytest.mark.scenario("scenario.yaml", timing=Timing.INSTANT, improvise=None)
        @pytest.mark.scenario({"extends": "scenario"}, seed=7, quirks=("unknown_events",))
        @pytest.mark.scenario(faults=[FAULT])
        def test_it(emulator):
            def play():
                assert app.ask(emulator.client) == ["Scripted"]
                with pytest.raises(anthropic.NotFoundError):
                    emulator.client.beta.vaults.list()
                return [(event["id"], event["type"]) for event in emulator.events()]

            first = play()
            assert "agent.from_a_later_release" in dict(first).values()
            emulator.reset()
            assert play() == first
    """
    project(pytester, tests, HELLO).runpytest(*ALONE).assert_outcomes(passed=1)


def test_what_a_test_pushes_is_in_the_world_of_the_next(pytester):
    tests = """
        def test_first(emulator):
            emulator.push("scenario.yaml")

        def test_second(emulator):
            assert app.ask(emulator.client) == ["Scripted"]
    """
    project(pytester, tests, HELLO).runpytest(*ALONE).assert_outcomes(passed=2)
