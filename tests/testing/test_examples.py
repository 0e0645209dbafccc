import shutil

import pytest

from tests.harness.api import ROOT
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
