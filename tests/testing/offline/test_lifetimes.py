"""Clients, fixtures, threads and ids that outlive a test."""

import textwrap

import anthropic  # noqa: F401 (or each inner run would import it anew)
import pytest

import emulator.testing.fixture  # noqa: F401
from tests.harness.decoy import write_profile

pytestmark = pytest.mark.usefixtures("developer")

HEAD = """
import asyncio, functools, os, subprocess, sys, threading, unittest
import anthropic, pytest
from emulator.testing.sdk import UNUSED_TLS

def build(**options):
    http = anthropic.DefaultHttpxClient(verify=UNUSED_TLS)
    return anthropic.Anthropic(http_client=http, **options)

def create(client):
    return client.beta.agents.create(name="helper", model="claude-opus-5").id

def names(emulator):
    return [each["name"] for each in emulator.requests()]

CLIENT = build()
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(tests, *options, **outcomes):
        pytester.makepyfile(test_it=HEAD + textwrap.dedent(tests))
        outcome = pytester.runpytest("-p", "emulator", "-p", "no:cacheprovider", *options)
        outcome.assert_outcomes(**outcomes)
        return outcome

    return run


def test_under_run_or_audit_a_client_from_import_reaches_the_tests_world(run, decoy, monkeypatch):
    monkeypatch.setenv("AGENTS_EMULATOR_URL", decoy.url)  # The decoy plays the command's server.
    monkeypatch.setenv("ANTHROPIC_BASE_URL", decoy.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "emulator")
    tests = """
        def test_with(emulator):
            CLIENT.beta.agents.list()
            assert names(emulator) == ["agents.list"]

        def test_without():
            CLIENT.beta.vaults.list()
    """
    run(tests, passed=2)
    assert decoy.heard == ["/v1/vaults"]


def test_a_client_of_any_age_reaches_the_current_world_and_other_tests_the_decoy(run, decoy):
    tests = """
        cached = functools.cache(build)

        @pytest.fixture(scope="session")
        def wide():
            return build()

        def test_before():
            CLIENT.beta.vaults.list()

        @pytest.mark.parametrize("_", [1, 2])
        def test_ours(emulator, wide, _):
            for client in (CLIENT, cached(), wide):
                client.beta.agents.list()
            assert names(emulator) == ["agents.list"] * 3

        def test_after():
            build().beta.environments.list()
    """
    run(tests, passed=4)
    assert decoy.heard == ["/v1/vaults", "/v1/environments"]


def test_a_client_that_was_built_with_no_key_works(run, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    run("def test_it(emulator): create(CLIENT)", passed=1)


def test_classes_are_covered_from_their_setup_to_their_teardown(run, decoy):
    tests = """
        @pytest.mark.scenario()
        class TestPlain:
            def setup_class(cls):
                cls.agent = create(CLIENT)

            def teardown_class(cls):
                CLIENT.beta.agents.archive(cls.agent)

            @pytest.mark.parametrize("_", [1, 2])
            def test_it(self, _):
                CLIENT.beta.agents.retrieve(self.agent)

        @pytest.mark.usefixtures("emulator")
        class Case(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.agent = create(CLIENT)
                cls.addClassCleanup(CLIENT.beta.agents.archive, cls.agent)

            def test_it(self):
                CLIENT.beta.agents.retrieve(self.agent)
    """
    run(tests, passed=3)
    assert decoy.heard == []


def test_a_fixture_that_ours_needs_is_covered_whoever_sets_it_up_and_tears_it_down(run, decoy):
    tests = """
        pytestmark = pytest.mark.usefixtures("shared")

        @pytest.fixture(scope="session")
        def shared():
            client = build()
            client.beta.environments.retrieve("env")
            agent = create(client)
            yield client, agent
            client.beta.agents.archive(agent)

        def test_first():
            pass

        @pytest.mark.scenario({"environments": ["env"], "agents": {"a": {"script": []}}})
        def test_ours(shared):
            shared[0].beta.agents.retrieve(shared[1])

        def test_last(shared):
            shared[0].beta.vaults.list()
    """
    run(tests, passed=3)
    assert decoy.heard == ["/v1/vaults"]


def test_a_scenario_error_in_a_teardown_fails_though_the_last_test_is_not_ours(run):
    tests = """
        @pytest.fixture(scope="session")
        def wide():
            yield
            with pytest.raises(anthropic.APIError):
                ask = [{"role": "user", "content": "Bye"}]
                CLIENT.messages.create(model="claude-opus-5", max_tokens=9, messages=ask)

        @pytest.mark.scenario({"agents": {"a": {"script": []}}})
        def test_ours(wide):
            pass

        def test_last():
            pass
    """
    run(tests, passed=2, errors=1).stdout.fnmatch_lines(["emulator: scenario_error: *"])


def test_a_fixture_that_only_other_tests_need_is_left_alone(run, decoy):
    tests = """
        @pytest.fixture(scope="session")
        def live():
            yield
            CLIENT.beta.vaults.list()

        @pytest.fixture(scope="module", params=[1, pytest.param(2, marks=pytest.mark.scenario())])
        def either():
            CLIENT.beta.agents.list()

        @pytest.fixture(scope="module")
        def built_on_it(either):
            CLIENT.beta.environments.list()

        def test_live(live):
            pass

        def test_either(built_on_it):
            pass
    """
    run(tests, passed=3)
    assert decoy.heard == ["/v1/agents", "/v1/environments", "/v1/vaults"]


def test_a_fixture_that_ours_asks_for_by_name_is_covered_at_its_teardown(run, decoy):
    tests = """
        @pytest.fixture(scope="session")
        def wide():
            yield
            CLIENT.beta.vaults.list()

        def test_other(wide):
            pass

        def test_ours(request):
            request.getfixturevalue("emulator")
            request.getfixturevalue("wide")
    """
    run(tests, passed=2)
    assert decoy.heard == []


def test_threads_and_tasks_stay_covered_while_another_test_runs(run, decoy):
    tests = """
        go, loop, left = threading.Event(), asyncio.new_event_loop(), []

        def work():
            go.wait()
            later = threading.Thread(target=CLIENT.beta.agents.list)
            later.start()
            later.join()

        async def task():
            CLIENT.beta.agents.list()

        def test_ours(emulator):
            left.extend([threading.Thread(target=work), loop.create_task(task())])
            left[0].start()

        def test_other():
            go.set()
            left[0].join()
            loop.run_until_complete(left[1])
            loop.close()
            CLIENT.beta.vaults.list()
    """
    run(tests, passed=2)
    assert decoy.heard == ["/v1/vaults"]


@pytest.mark.parametrize("other", ["", "def test_other(server): pass"], ids=["ours", "shared"])
def test_a_wider_fixtures_subprocess_reaches_each_world(run, decoy, monkeypatch, tmp_path, other):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(write_profile(tmp_path, decoy.url)))
    tests = f'''
        SERVER = """if True:
            import os, pathlib, sys, urllib.request as web
            profile = pathlib.Path(os.environ["ANTHROPIC_CONFIG_DIR"], "credentials/default.json")
            assert "sk-ant" not in str(os.environ) + profile.read_text()
            headers = {{"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}}
            for line in sys.stdin:
                web.urlopen(web.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/models", None, headers))
                print(flush=True)
        """

        @pytest.fixture(scope="session")
        def server():
            with subprocess.Popen([sys.executable, "-Sc", SERVER], 0, stdin=-1, stdout=-1) as it:
                yield it

        {other}

        @pytest.mark.parametrize("_", [1, 2])
        def test_ours(server, emulator, _):
            server.stdin.write(b"\\n")
            server.stdout.readline()
            assert names(emulator) == ["models.list"]
    '''  # noqa: E501
    run(tests, passed=3 if other else 2)
    assert decoy.heard == []


@pytest.mark.parametrize("autostart", ["true", "false"])
def test_ids_stay_valid_as_their_creator_left_them(run, autostart):
    tests = """
        on_first_use = functools.cache(lambda: create(CLIENT))
        sessions = []

        @pytest.fixture(scope="module")
        def wide():
            return create(CLIENT)

        def test_first(emulator, wide):
            environment = CLIENT.beta.environments.create(name="e").id
            sessions.append(CLIENT.beta.sessions.create(agent=wide, environment_id=environment).id)
            CLIENT.beta.agents.archive(wide)
            CLIENT.beta.agents.update(on_first_use(), version=1, name="renamed")

        def test_second(emulator, wide):
            assert CLIENT.beta.agents.list().data == []
            assert CLIENT.beta.agents.retrieve(wide).archived_at is None
            assert CLIENT.beta.agents.retrieve(on_first_use()).name == "renamed"
            with pytest.raises(anthropic.NotFoundError):
                CLIENT.beta.sessions.retrieve(sessions[0])
    """
    run(tests, "-o", f"emulator_autostart={autostart}", passed=2)


def test_each_explored_run_starts_alike(run, decoy):
    tests = """
        from tests.harness.events import message

        runs = []

        @pytest.fixture(scope="module")
        def agent():
            yield (agent := create(CLIENT))
            CLIENT.beta.agents.archive(agent)
            assert len(runs) > 1

        @pytest.mark.explore(3)
        def test_it(emulator, agent):
            runs.append(1)
            assert (names(emulator), CLIENT.beta.agents.list().data) == ([], [])
            where = CLIENT.beta.environments.create(name="e").id
            session = CLIENT.beta.sessions.create(agent=agent, environment_id=where).id
            with CLIENT.beta.sessions.events.stream(session) as stream:
                CLIENT.beta.sessions.events.send(session, events=[message()])
                next(event for event in stream if event.type == "session.status_idle")
            CLIENT.beta.agents.archive(agent)
    """
    run(tests, passed=1)
    assert decoy.heard == []


def test_autostart_covers_collection(run, decoy):
    tests = """
        AGENT = create(build(base_url=os.environ["DECOY"], api_key="real"))

        def test_it():
            CLIENT.beta.agents.retrieve(AGENT)
    """
    run(tests, "-o", "emulator_autostart=true", passed=1)
    assert decoy.heard == []


def test_a_wider_fixture_may_write_the_scenario_and_its_failure_shows_a_markers_mistake(run):
    tests = """
        @pytest.fixture(scope="module")
        def written():
            with open("written.yaml", "w") as file:
                file.write("environments: [env]\\nagents: {a: {script: []}}")

        @pytest.fixture(scope="module")
        def declared():
            CLIENT.beta.environments.retrieve("env")

        @pytest.mark.scenario("written.yaml")
        def test_written(written):
            CLIENT.beta.environments.retrieve("env")

        @pytest.mark.scenario("writen.yaml")
        def test_misspelt(declared):
            pass

        @pytest.mark.scenario(passthrough="localhost:4000")
        def test_no_url():
            pass
    """
    outcome = run(tests, "--tb=short", passed=1, errors=2)
    outcome.stdout.fnmatch_lines(
        ['*did you mean "written.yaml"?', "*passthrough: expected an http or https URL*"]
    )
