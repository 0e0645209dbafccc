"""Comparing what a page quotes with what a command has printed."""

import os
import re

# A whole audit takes minutes, so only RUNS=100 does one. Otherwise an audit has a few runs, and
# stops at its first finding.
IS_WHOLE = os.environ.get("RUNS") == "100"
AUDIT_VARIABLES = (
    {} if IS_WHOLE else {"AGENTS_EMULATOR_RUNS": "3", "AGENTS_EMULATOR_MAX_FINDINGS": "1"}
)

_VARYING = re.compile(r"\b[a-z]+_01\w{22}|^[\d:]{8} (\w{6} )?|\b\d+\.\d+s| in \d+ runs.*", re.M)
_LIST_OF_FINDINGS = re.compile(r"^\d+ findings in .*", re.M | re.S)


def assert_quoted(quoted, output):
    """A line of three dots stands for any lines. Ids, times and counts of runs may differ."""
    if not IS_WHOLE and (listed := _LIST_OF_FINDINGS.search(quoted)):
        found = [line for line in listed[0].splitlines(keepends=True) if line in output]
        assert found, f"the page lists none of the findings in:\n{output}"
        quoted = quoted[: listed.start()] + "".join(found)
    parts = re.split(r"^ *\.\.\.\n", _VARYING.sub("*", quoted), flags=re.M)
    pattern = ".*".join(re.escape(part.strip()) for part in parts)
    is_there = re.search(pattern, _VARYING.sub("*", output), re.S)
    assert is_there, f"The page quotes:\n{quoted}\nThe output is:\n{output}"
