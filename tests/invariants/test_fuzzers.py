"""One seeded case of each fuzzer. The long runs are `scripts/fuzz.py`."""

import pytest
from fuzzing import run_case
from fuzzing.tally import Tally

from emulator.judging import report


@pytest.mark.parametrize(
    ("target", "depth"),
    [("loader", "played"), ("importer", "imported"), ("requests", "status 2xx")],
)
def test_a_fuzzer_gets_past_the_first_checks_and_finds_no_fault(target, depth):
    run_case(target, 0, 0, tally := Tally())
    assert not tally.faults, "\n".join(tally.faults.values())
    assert 0 < tally.counts[depth] < tally.counts["inputs"]


def test_a_crash_behind_a_route_is_reported_with_its_input(monkeypatch):
    monkeypatch.setattr(report, "with_timelines", lambda *_: 1 / 0)
    run_case("loader", 0, 0, tally := Tally())
    crash, status = tally.faults.values()
    assert crash.startswith("ZeroDivisionError")
    assert "\nscenario: " in crash
    assert status.startswith("a 500")
