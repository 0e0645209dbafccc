"""The plugin, in projects that already use its names for things of their own."""

import sys
import tomllib
from importlib.machinery import PathFinder
from types import SimpleNamespace

import pytest

from tests.harness.api import ROOT
from tests.harness.projects import ALONE

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PLUGIN = PROJECT["entry-points"]["pytest11"]["emulator"]
HELLO = {"agents": {"*": {"script": [{"say": "Hello"}]}}}
OWN_FIXTURE = """
import pytest

@pytest.fixture
def emulator(order):
    order.append("emulator")
    return "a Z80"
"""


@pytest.fixture
def run(pytester, monkeypatch):
    """Runs tests with our plugin and no other, where a real key is set."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "real")
    pytester.syspathinsert()

    def run(tests, *options, plugin=PLUGIN):
        pytester.makepyfile(test_it=tests)
        return pytester.runpytest(*options, "-p", plugin, "--strict-markers")

    return run


@pytest.mark.parametrize("command", [["-m", "pytest"], ["-P", "-m", "pytest"]])
def test_with_a_package_emulator_its_tests_run_and_the_fixture_says_what_to_do(
    pytester, monkeypatch, command
):
    """With `-P`, as under the `pytest` script, the project is on the path only from collection."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (pytester.mkpydir("emulator") / "__init__.py").write_text("CHIP = 'Z80'")
    pytester.makepyfile("""
        import pytest
        from emulator import CHIP

        def test_theirs():
            assert CHIP == "Z80"

        def test_ours(agents_emulator):
            pass
    """)
    outcome = pytester.run(sys.executable, *command, "-p", PLUGIN)
    outcome.assert_outcomes(passed=1, errors=1)
    outcome.stdout.fnmatch_lines(
        [f"*`import emulator` finds {pytester.path}/emulator/*agents-emulator run SCENARIO*"]
    )


@pytest.fixture
def editable(pytester, monkeypatch):
    """A folder that comes last on the path, like that of an editable install."""
    for name in [each for each in sys.modules if each.partition(".")[0] == "emulator"]:
        monkeypatch.delitem(sys.modules, name)
    folder = pytester.mkdir("src")
    monkeypatch.setattr(sys, "path", [str(ROOT), *sys.path, str(folder)])
    return folder


@pytest.mark.parametrize("by_finder", [False, True])
@pytest.mark.parametrize("file", ["emulator/__init__.py", "emulator.py"])
def test_ours_does_not_hide_a_package_emulator_that_is_installed_as_editable(
    run, editable, monkeypatch, file, by_finder
):
    (editable / file).parent.mkdir(exist_ok=True)
    (editable / file).write_text("CHIP = 'Z80'")
    if by_finder:
        sys.path.remove(str(editable))
        finder = SimpleNamespace(
            find_spec=lambda name, *_: PathFinder.find_spec(name, [str(editable)])
        )
        monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, finder])
    tests = """
        from emulator import CHIP

        def test_theirs():
            assert CHIP == "Z80"

        def test_ours(agents_emulator):
            pass
    """
    outcome = run(tests)
    outcome.assert_outcomes(passed=1, errors=1)
    outcome.stdout.fnmatch_lines([f"*`import emulator` finds {editable / file} *"])


@pytest.mark.parametrize("files", [["team.yaml"], ["__init__.py", "testing/scenario_marker.py"]])
def test_ours_gives_way_to_neither_a_mere_folder_nor_another_copy_of_ours(run, editable, files):
    (editable / "emulator/testing").mkdir(parents=True)
    for each in files:
        (editable / "emulator" / each).touch()
    tests = "import emulator\ndef test_it(): assert 'Emulator' in emulator.__all__"
    run(tests).assert_outcomes(passed=1)


@pytest.mark.parametrize(("where", "options"), [("conftest", []), ("own", ["-p", "own"])])
def test_a_projects_fixture_emulator_is_left_alone(pytester, run, where, options):
    pytester.makepyfile(**{where: OWN_FIXTURE})
    tests = f"""
        import os, pytest

        @pytest.fixture
        def order():
            return []

        @pytest.fixture
        def key(order):
            order.append("key")
            return os.environ["ANTHROPIC_API_KEY"]

        def test_theirs(key, emulator, order):
            assert (key, emulator, order) == ("real", "a Z80", ["key", "emulator"])

        @pytest.mark.scenario({HELLO})
        def test_the_marker(key, order):
            assert key != "real" and order == ["key"]

        def test_both(key, emulator, agents_emulator):
            assert (key, emulator) == (agents_emulator.api_key, "a Z80")
    """
    run(tests, *options).assert_outcomes(passed=3)


def test_a_parameter_named_emulator_is_left_alone(run):
    tests = """
        import os, pytest

        @pytest.mark.parametrize("emulator", ["qemu"])
        def test_it(emulator):
            assert (emulator, os.environ["ANTHROPIC_API_KEY"]) == ("qemu", "real")
    """
    run(tests).assert_outcomes(passed=1)


def test_a_fixture_that_extends_ours_comes_first_and_with_the_marker(run):
    tests = """
        import os, pytest

        @pytest.fixture
        def emulator(emulator, monkeypatch):
            monkeypatch.setenv("EXTENDED", emulator.api_key)
            return emulator

        @pytest.fixture
        def early():
            return os.environ.get("EXTENDED")

        def test_by_name(early, emulator):
            assert early == emulator.api_key

        @pytest.mark.scenario(seed=1)
        def test_by_marker(early):
            assert early == os.environ["ANTHROPIC_API_KEY"]
    """
    run(tests).assert_outcomes(passed=2)


@pytest.mark.parametrize(
    "marker",
    [
        "scenario('A customer logs in')",
        "scenario('A customer logs in ' * 20)",
        "scenario('reports.**')",
        "scenario(7)",
        "scenario(owner='billing')",
        "explore('the cellar')",
    ],
)
def test_the_error_about_a_projects_marker_says_how_to_free_the_name(pytester, run, marker):
    pytester.makeini("[pytest]\nmarkers =\n scenario\n explore")
    outcome = run(f"import pytest\n@pytest.mark.{marker}\ndef test_it(): pass")
    outcome.assert_outcomes(errors=1)
    name = marker.partition("(")[0]
    outcome.stdout.fnmatch_lines([f"If the marker `{name}` is*`emulator_marker_prefix = agents_`*"])


@pytest.mark.parametrize("marker", ["scenario('missing.yaml')", "explore('the cellar')"])
def test_a_mistake_in_our_marker_has_no_word_of_the_prefix(run, marker):
    outcome = run(f"import pytest\n@pytest.mark.{marker}\ndef test_it(): pass")
    outcome.assert_outcomes(errors=1)
    outcome.stdout.no_fnmatch_line("*emulator_marker_prefix*")


def test_the_header_names_a_marker_that_the_project_declares_too(pytester, run):
    pytester.makeini("[pytest]\nmarkers = explore: goes everywhere")
    outcome = run("def test_it(): pass")
    outcome.stdout.fnmatch_lines(["emulator: If the marker `explore` is the project's own*"])
    outcome.stdout.no_fnmatch_line("*`scenario`*")


def test_a_prefix_frees_the_markers_and_ours_work_under_it(pytester, run):
    pytester.makeini("[pytest]\nemulator_marker_prefix = agents_\nmarkers =\n scenario\n explore")
    tests = """
        import os, pytest

        @pytest.mark.scenario("A customer logs in")
        @pytest.mark.explore
        @pytest.mark.parametrize("_", [0])
        def test_theirs(_):
            assert os.environ["ANTHROPIC_API_KEY"] == "real"

        @pytest.mark.agents_scenario({"environments": ["env"], "agents": {"a": {"script": []}}})
        @pytest.mark.agents_explore(1)
        def test_ours(emulator):
            assert emulator.client.beta.environments.retrieve("env").id == "env"
    """
    outcome = run(tests, "-v")
    outcome.assert_outcomes(passed=2)
    outcome.stdout.fnmatch_lines(["*test_theirs[[]0[]] PASSED*", "*test_ours PASSED*"])
    outcome.stdout.no_fnmatch_line("*If the marker*")


def test_a_projects_options_named_emulator_are_left_alone(pytester, run):
    pytester.makeconftest("""
        def pytest_addoption(parser):
            parser.getgroup("emulator").addoption("--emulator")
            parser.addini("emulator", "Which one.", default="bochs")
    """)
    tests = """
        def test_it(pytestconfig):
            assert pytestconfig.getoption("emulator") == "qemu"
            assert pytestconfig.getini("emulator") == "bochs"
    """
    run(tests, "--emulator=qemu").assert_outcomes(passed=1)


@pytest.mark.parametrize("plugin", ["emulator", PLUGIN])
def test_the_plugin_loads_by_each_of_its_names(run, plugin):
    tests = "def test_it(emulator, agents_emulator): assert emulator is agents_emulator"
    run(tests, plugin=plugin).assert_outcomes(passed=1)


def test_the_plugin_can_be_turned_off(pytester):
    pytester.makepyfile("def test_it(emulator): pass")
    outcome = pytester.runpytest(*ALONE, "-p", "no:emulator")
    outcome.stdout.fnmatch_lines(["*fixture 'emulator' not found"])
