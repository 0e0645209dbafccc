"""Running a test again. No other module relies on pytest's insides."""

from functools import partial
from typing import cast

import pytest
from _pytest.runner import runtestprotocol


class _WithoutLogging:
    """pytest's hooks, except that a subtest's report goes nowhere: an explored test is one item."""

    def __init__(self, hooks: object) -> None:
        self._hooks = hooks

    def __getattr__(self, name: str) -> object:
        return getattr(self._hooks, name)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        pass


def run_unreported(item: pytest.Item, keeping: object) -> list[pytest.TestReport]:
    """Set up, call and tear down. The reports hold the output of this run alone.

    `keeping` is the next item, or a collector: the fixtures of it and its parents stay up.
    """
    item._report_sections.clear()
    hooks_for = item.session.gethookproxy
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item.session, "gethookproxy", lambda path: _WithoutLogging(hooks_for(path)))
        reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item | None, keeping))
    if isinstance(item, pytest.Function) and item.cls:  # A method's next run gets a new `self`.
        vars(item).pop("_instance", None)
        vars(item).pop("_obj", None)
    return reports


def tear_down_parents(item: pytest.Item, nextitem: pytest.Item | None) -> pytest.TestReport | None:
    """Tear down what the next item does not share. The result is the report of a failure."""
    tear_down = partial(item.session._setupstate.teardown_exact, nextitem)
    call = pytest.CallInfo.from_call(tear_down, "teardown", reraise=KeyboardInterrupt)
    return pytest.TestReport.from_item_and_call(item, call) if call.excinfo else None
