"""Running a test again. No other module relies on pytest's insides."""

import pytest
from _pytest.runner import runtestprotocol


def run_unreported(item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    """Set up, call and tear down. The reports hold the output of this run alone."""
    item._report_sections.clear()
    return runtestprotocol(item, log=False, nextitem=nextitem)
