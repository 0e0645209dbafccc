import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.harness.api import ROOT
from tests.harness.outside import fetched, program, run_client
from tests.harness.projects import ALONE


@pytest.mark.parametrize(
    ("mistake", "test", "explanation"),
    [
        ("ReadsReceivedAsFinished", "has_not_reported", "*is its task, not its report"),
        ("AnswersOnlyWhenTheSessionIdles", "is_answered", "*must be answered as it arrives*"),
        # The third is a command in the manual, and runs with the others there.
    ],
)
def test_a_client_with_a_mistake_fails_with_an_explanation(
    pytester, monkeypatch, mistake, test, explanation
):
    monkeypatch.setenv("MISTAKE", mistake)
    shutil.copytree(ROOT / "examples/python", pytester.path, dirs_exist_ok=True)
    outcome = pytester.runpytest(*ALONE, "-k", test)
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines([explanation])


def test_the_typescript_example_passes_under_run(api, tmp_path):
    npm = program("npm")
    shutil.copytree(ROOT / "examples/typescript", tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(fetched("node_modules"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    assert "pass 2" in run_client(api, npm, "test", cwd=tmp_path, PATH=path)
