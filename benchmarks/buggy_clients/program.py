"""A client as a program with no assertion. It prints the result, or exits with the failure.

agents-emulator audit benchmarks/buggy_clients/release.yaml -- \\
    python -m benchmarks.buggy_clients.program ArchivesOnReport
"""

import itertools
import sys

from anthropic import Anthropic

from benchmarks.buggy_clients import CLIENTS, ReleaseError

_uploads = itertools.count(1)


def publish(file: str) -> str:
    return f"https://packages.example/{next(_uploads)}/{file}"


if __name__ == "__main__":
    try:
        result = CLIENTS[sys.argv[1]](Anthropic(), publish, lambda command: True).run("Release")
    except ReleaseError as error:
        sys.exit(f"The release failed: {error}")
    for name, report in result.reports.items():
        print(f"{name}: {report}")
    print(result.summary)
