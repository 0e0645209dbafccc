"""What a failed test leaves behind: a file to open, and the emulator's words in JUnit."""

import re
from xml.etree import ElementTree

import pytest

from tests.harness.projects import ALONE, project
from tests.harness.reports import said, saved

PHASES = r"""
    @pytest.fixture
    def fails_in(emulator, request, monkeypatch, tmp_path):
        monkeypatch.chdir(tmp_path)
        app.ask(emulator.client, request.param)
        assert request.param != "setup"
        yield request.param
        assert request.param not in ("teardown", "both")

    @pytest.mark.parametrize(
        "fails_in", ["setup", "call", "teardown", "both", "nothing"], indirect=True
    )
    def test_it(fails_in):
        if fails_in in ("call", "both"):
            raise ValueError("timed out \udc80")

    def test_without_the_emulator():
        assert False
"""
NAMES = r"""
    import pytest

    NAMES = ["a/../../b", "a:b", "a?b", "A?b", "日本", "中国", "x" * 400, "sk-ant-api03-secret"]

    @pytest.mark.parametrize("name", NAMES)
    def test_it(emulator, name):
        pytest.fail("no")
"""


def failure_texts(path):
    """By test, the message and the text of each failure or error."""
    found = {}
    for case in ElementTree.parse(path).iter("testcase"):
        found.setdefault(case.get("name"), []).extend((e.get("message"), e.text) for e in case)
    return found


def test_a_failure_in_any_phase_leaves_a_report_and_has_the_timeline_in_junit(pytester):
    options = ["--emulator-reports=out/reports", "--junitxml=junit.xml"]
    result = project(pytester, PHASES).runpytest(*ALONE, *options)
    result.assert_outcomes(passed=2, failed=3, errors=3)
    files = {saved(path)["title"]: path for path in (pytester.path / "out/reports").iterdir()}
    junit = failure_texts(pytester.path / "junit.xml")
    assert len(files) == 4

    for phase in ("setup", "call", "teardown", "both"):
        path = files[f"test_app.py::test_it[{phase}]"]
        (failure,) = saved(path)["findings"]
        assert failure["text"].startswith("ValueError: timed") == (phase in ("call", "both"))
        assert said(failure["worlds"][0]) == [f"You said: {phase}"]
        _, text = junit[f"test_it[{phase}]"][0]
        assert re.search(rf"agent.message +.You said: {phase}", text)
        assert f"The report is in {path}" in text
    assert junit["test_it[call]"][0][0].startswith("ValueError: timed out")
    assert "-- emulator" not in junit["test_without_the_emulator"][0][1]
    assert len(re.findall("agent.message +.You said: call", result.stdout.str())) == 1


def test_under_xdist_each_awkward_name_gets_a_file_of_its_own_in_the_folder(pytester):
    options = ["-n1", "--emulator-reports=reports", "--junitxml=junit.xml"]
    others = [each for each in ALONE if "xdist" not in each]
    pytester.makepyfile(test_app=NAMES)  # Without the SDK, which takes seconds to import.
    pytester.runpytest(*others, *options).assert_outcomes(failed=8)
    names = {path.name.lower() for path in (pytester.path / "reports").iterdir()}
    assert len(names) == 8
    assert all(re.fullmatch(r"[a-z0-9_][\w-]{,140}\.html", name) for name in names)
    assert not any("secret" in name for name in names)
    for ((_, text),) in failure_texts(pytester.path / "junit.xml").values():
        assert "no session has been created" in text
        assert "The report is in" in text


def test_junit_has_the_findings_of_an_exploration_and_its_replay_option(pytester):
    tests = """
        @pytest.mark.explore(20, cuts=True)
        def test_it(emulator):
            assert app.ask(emulator.client) == ["You said: Hello"]
    """
    project(pytester, tests).runpytest(*ALONE, "--junitxml=junit.xml", "--emulator-reports=r")
    ((_, text),) = failure_texts(pytester.path / "junit.xml")["test_it"]
    assert "--emulator-replay=" in text
    assert "user.message" in text
    assert len(list((pytester.path / "r").iterdir())) == 1


def test_a_file_that_is_no_report_stays_and_the_failure_says_so(pytester):
    project(pytester, "def test_it(emulator): assert False")
    pytester.runpytest(*ALONE, "--emulator-reports=.")
    (path,) = pytester.path.glob("*.html")
    path.write_text("Mine")
    result = pytester.runpytest(*ALONE, "--emulator-reports=.")
    result.stdout.fnmatch_lines(["cannot write the report *: it exists, and is not a report"])
    assert path.read_text() == "Mine"

    result = pytester.runpytest(*ALONE, "--emulator-reports=app.py/reports")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*app.py is not a folder"])
