from tests.harness.projects import ALONE

TWICE = """
from emulator.testing.pytest_adapter import run_unreported

def pytest_runtest_protocol(item, nextitem):
    run_unreported(item, nextitem)
    for report in run_unreported(item, nextitem):
        item.ihook.pytest_runtest_logreport(report=report)
    return True
"""
COUNTS_ITS_RUNS = """
import itertools, pytest

runs = itertools.count(1)

@pytest.fixture
def run():
    return next(runs)

def test_it(run):
    print("run", run)
"""


def test_a_rerun_has_fresh_fixtures_and_only_its_own_output(pytester):
    pytester.makeconftest(TWICE)
    pytester.makepyfile(COUNTS_ITS_RUNS)
    [passed], skipped, failed = pytester.inline_run(*ALONE).listoutcomes()
    assert (passed.capstdout, skipped, failed) == ("run 2\n", [], [])
