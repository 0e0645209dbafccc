"""Fuzz the scenario loader, the importer or the requests, in this process and with no socket.

Usage: .venv/bin/python scripts/fuzz.py loader | importer | requests [--seconds N] [--seed N]

Each kind of fault is printed once, with its input and the `--case` that repeats it. The exit
status is 1 if there was any. It needs a POSIX system, for its caps on time and memory.
"""

import argparse
import itertools
import resource
import signal
import sys
import time

from fuzzing import TARGETS, run_case
from fuzzing.tally import Tally

CPU_SECONDS_A_CASE = 20
MEMORY_BYTES = 2 * 2**30


def give_up(*_: object) -> None:
    raise RuntimeError(f"a case took more than {CPU_SECONDS_A_CASE} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int, help="run this case alone")
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, give_up)
    tally, deadline = Tally(), time.monotonic() + options.seconds
    for case in itertools.count() if options.case is None else [options.case]:
        known = len(tally.faults)
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_A_CASE)
        run_case(options.target, options.seed, case, tally)
        for fault in list(tally.faults.values())[known:]:
            print(f"--seed {options.seed} --case {case}\n{fault}", flush=True)
        if time.monotonic() > deadline:
            break
    print(tally.summary())
    sys.exit(bool(tally.faults))


if __name__ == "__main__":
    main()
