"""The pages' tests and pytest commands, run as they are printed."""

import re
import shutil

import pytest
from ruamel.yaml import YAML

from tests.docs.examples import of_kind, the
from tests.harness.api import ROOT, SCENARIOS
from tests.harness.projects import ALONE


@pytest.fixture
def project(pytester):
    shutil.copytree(SCENARIOS, pytester.path / "scenarios")
    pytester.makefile(".yaml", review=the("scenario", on="README.md"))
    pytester.makefile(".yaml", greeter=the("scenario", on="testing.md"))
    return pytester


def test_every_test_passes(project):
    project.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    files = {"test_" + re.sub(r"\W", "_", str(each)): each.text for each in of_kind("test")}
    project.makepyfile(**files)
    passed, skipped, failed = project.inline_run("-p", "no:hypothesispytest").listoutcomes()
    assert (skipped, failed) == ([], [])
    assert {report.fspath for report in passed} == {f"{name}.py" for name in files}


def test_the_replay_option_runs_an_explored_test_under_that_plan_alone(project):
    project.makepyfile(test_it=the("test", on="auditing.md", containing="explore"))
    outcome = project.runpytest(*ALONE, the("replay", on="auditing.md"))
    outcome.assert_outcomes(passed=1)
    outcome.stdout.fnmatch_lines(["*test_a_review: The replay passed*"])


def test_the_workflow_uploads_the_folder_that_has_a_failed_tests_report_and_junit(pytester):
    *_, run, upload = YAML(typ="safe", pure=True).load(the("actions pytest"))["steps"]
    pytester.makepyfile(**{"tests/test_it": "def test_it(emulator): assert False"})
    pytester.runpytest(*ALONE, *run["run"].split()[1:]).assert_outcomes(failed=1)
    uploaded = (pytester.path / upload["with"]["path"]).iterdir()
    assert (upload["if"], sorted(f.suffix for f in uploaded)) == ("failure()", [".html", ".xml"])


def test_the_mistake_fails_the_example_with_an_explanation(pytester, monkeypatch):
    shutil.copytree(ROOT / "examples", pytester.path / "examples")
    variable, command, *arguments = the("mistake").split()
    monkeypatch.setenv(*variable.split("="))
    monkeypatch.setenv("RUNS", "1")
    assert command == "pytest"
    outcome = pytester.runpytest(*ALONE, *arguments)
    outcome.assert_outcomes(passed=4, failed=1)
    outcome.stdout.fnmatch_lines(["*without session_thread_id stops every thread*"])
