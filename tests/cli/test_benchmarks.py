import sys

import pytest

from benchmarks import capacity


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read memory from /proc")
def test_a_benchmark_still_runs_against_the_server():
    crowd, *_ = capacity.streams(sessions=4, rounds=1)
    assert str(crowd).startswith("| 4 sessions with 8 open streams | 0 streams differ")
