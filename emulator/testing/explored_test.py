"""`@pytest.mark.explore`: one item, run as often as the server's search directs."""

import hashlib
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from emulator.base.text import printable
from emulator.testing.control_client import EmulatorError
from emulator.testing.explore_options import ExploreMarker
from emulator.testing.handle import Emulator
from emulator.testing.hung_tests import interrupted_when
from emulator.testing.pytest_adapter import run_unreported, tear_down_parents

SECTION = "emulator: explore"

_ASSERTIONS = (AssertionError, pytest.fail.Exception)
_NO_FAILURES = (
    KeyboardInterrupt,
    pytest.exit.Exception,
    pytest.skip.Exception,
    pytest.xfail.Exception,
)
_SENT_OPTIONS = ("runs", "cuts", "deep", "fatal", "skip", "replay", "known", "max_findings")
_LONGEST_ERROR = 1000

Reports = list[pytest.TestReport]


class ExploredTest:
    def __init__(self, item: pytest.Function, marker: ExploreMarker) -> None:
        self._item, self._marker = item, marker
        self._cache: pytest.Cache | None = getattr(item.config, "cache", None)
        self._cache_key = f"emulator/findings/{hashlib.sha256(item.nodeid.encode()).hexdigest()}"
        self._route = self._url = ""
        self._world: Emulator | None = None
        """That of the run under way."""
        self._errors: list[BaseException] = []
        """What the run's fixtures, its subtests and the test itself have raised."""
        self._reports: Reports = []
        """The run's so far. A plugin, such as one for soft assertions, may yet fail them."""
        self._is_in_call = self._is_stopped = self._is_fatal = False
        self._reply: dict[str, Any] | None = None
        """The server's, to the end of the latest run."""

    # What the plugin calls in each run

    def begin(self, world: Emulator) -> None:
        if not self._route:
            options = asdict(self._marker.options)
            wants_report = self._item.config.getoption("emulator_reports") is not None
            created = world._call(
                "POST",
                "explorations",
                **{name: options[name] for name in _SENT_OPTIONS},
                first=self._remembered(),
                report=printable(self._item.nodeid) if wants_report else None,
            )
            self._route, self._url = f"explorations/{created['id']}", world.url
        world._call("POST", f"{self._route}/begin")
        self._world, self._is_stopped, self._is_fatal = world, False, False

    @contextmanager
    def calling(self, raise_from_functions: Callable[[], None]) -> Iterator[None]:
        """Around the test's call. What a fatal choice excuses is not raised."""
        __tracebackhide__ = True
        self._is_in_call = True
        try:
            with interrupted_when(self._hang):
                yield
        except _NO_FAILURES:
            raise
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._is_in_call = False
        self.stop()
        with self._excusing_functions():
            raise_from_functions()
        if self._errors and not (self._is_fatal and self._is_permitted()):
            raise self._errors[0]

    def note_report(self, report: pytest.TestReport, error: BaseException | None) -> None:
        """A report that is made during the call is a subtest's, whose failure fails the call."""
        if not self._is_in_call:
            self._reports.append(report)
        if report.failed and error and (self._is_in_call or report.when == "setup"):
            self._errors.append(error)
            if self._is_in_call:
                report.outcome = "passed"  # Or pytest would hold it against every later run.

    def stop(self) -> None:
        """Lift the plan, so that the fixtures clean up in peace."""
        if self._world and not self._is_stopped:
            self._is_stopped = True
            self._is_fatal = self._world._call("POST", f"{self._route}/stop")["is_fatal"]

    def end(self, error: BaseException | None, fail_on: list[str], last_request: str) -> None:
        """Once the fixtures have been torn down. `error` is what that has raised."""
        __tracebackhide__ = True
        if (world := self._world) is None:
            return
        try:
            with self._excusing_functions():
                world._stop_functions()
        finally:
            self._world, self._errors = None, [*self._errors, *filter(None, [error])]
            ending = self._ending() | {"fail_on": fail_on, "last_request": last_request}
            self._reply = world._call("POST", f"{self._route}/end", **ending)

    @contextmanager
    def _excusing_functions(self) -> Iterator[None]:
        """After a fatal choice, a function cannot go as it was written, any more than a script."""
        __tracebackhide__ = True
        try:
            yield
        except _NO_FAILURES:
            raise
        except BaseException as error:
            if not self._is_fatal:
                self._errors.insert(0, error)
                raise

    def _is_permitted(self) -> bool:
        permitted = self._marker.may_raise
        leaves = [leaf for each in self._errors for leaf in _leaves(each)]
        return all(isinstance(e, permitted) and not isinstance(e, _ASSERTIONS) for e in leaves)

    def _ending(self) -> dict[str, Any]:
        if not self._errors:
            failed = (each.longreprtext for each in self._reports if each.failed)
            if (text := next((t for t in failed if not t.startswith("[XPASS")), None)) is None:
                return {"outcome": "passed"}
            words = printable(text.strip().partition("\n")[0][:_LONGEST_ERROR])
            return {"outcome": "failed", "error": words, "assertion": "a plugin's"}
        error = _leaves(self._errors[0])[0]
        words = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
        return {
            "outcome": "raised" if self._is_permitted() else "failed",
            "error": printable(words[:_LONGEST_ERROR]),
            "assertion": printable(_source(error)) if isinstance(error, _ASSERTIONS) else "",
        }

    def _hang(self) -> str | None:
        world = self._world
        return world._call("GET", self._route)["hang"] if world else None

    # pytest's protocol

    def run(self, nextitem: pytest.Item | None, before_each: Callable[[], None]) -> None:
        item = self._item
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        try:
            *reports, teardown = self._explore(before_each)
        except KeyboardInterrupt:
            self._tell_findings_so_far()
            raise
        for report in [*reports, tear_down_parents(item, nextitem) or teardown]:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _explore(self, before_each: Callable[[], None]) -> Reports:
        """The reports of the run to show. Fixtures of wider scopes stay up from run to run."""
        kept: dict[int, Reports] = {}
        seconds = 0.0
        while True:
            before_each()
            self._errors, self._reports, self._reply = [], [], None
            reports = run_unreported(self._item, self._item.parent)
            seconds += sum(report.duration for report in reports)
            # A later run that skips has shown nothing, and must not hide the findings so far.
            if (reply := self._reply) is None or (not kept and any(map(_is_skip, reports))):
                return reports
            if reply["failure"] or reply["run"] == 1:
                kept[reply["run"]] = reports
            if result := reply["result"]:
                return self._conclude(kept.get(result["run"], reports), result, seconds)

    def _conclude(self, reports: Reports, result: dict[str, Any], seconds: float) -> Reports:
        for report in reports:
            report.duration = seconds if report.when == "call" else 0
        plans = [each["plan"] for each in result["findings"]]
        is_news = plans or (result["passed"] and self._remembered())
        if self._cache and is_news and self._marker.options.replay is None:
            self._cache.set(self._cache_key, plans)
        failed = [report for report in reports if report.failed or hasattr(report, "wasxfail")]
        told = next(iter(failed or [each for each in reports if each.when == "call"]), reports[0])
        if result["passed"]:
            if self._marker.options.replay and self._marker.options.known:
                for report in (each for each in reports if each.failed):
                    report.outcome = "passed"  # The replay has shown a known finding.
            vars(reports[-1])["emulator_warnings"] = result["warnings"]
        elif not failed:  # Only the server has seen what is wrong.
            told.outcome, told.longrepr = "failed", f"emulator: {result['text'].splitlines()[0]}"
            told.sections += [("emulator", result["timelines"])] if result["timelines"] else []
        told.sections.append((SECTION, result["text"]))
        if result["report"]:
            vars(told)["emulator_report"] = result["report"]
        return reports

    def _tell_findings_so_far(self) -> None:
        terminal = self._item.config.pluginmanager.get_plugin("terminalreporter")
        if self._route and terminal:
            with suppress(EmulatorError), Emulator.connect(self._url) as emulator:
                text = emulator._call("DELETE", self._route)["result"]["text"]
                terminal.write_line(f"\n{self._item.nodeid}\n{text}")

    def _remembered(self) -> list[str]:
        """The plans that failed last time, if the test has not passed since."""
        plans = self._cache.get(self._cache_key, []) if self._cache else []
        return [each for each in plans if each and isinstance(each, str)]


def _is_skip(report: pytest.TestReport) -> bool:
    """A test that is marked `xfail` is explored to the end, since it only shows as skipped."""
    return report.skipped and not hasattr(report, "wasxfail")


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [leaf for each in error.exceptions for leaf in _leaves(each)]
    return [error]


def _source(assertion: BaseException) -> str:
    """The line that failed. Unlike its number, it stays the same when the file is edited."""
    frames = traceback.extract_tb(assertion.__traceback__)
    own = [
        each for each in frames if not {"_pytest", "site-packages"} & {*Path(each.filename).parts}
    ]
    return (own[-1].line if own else None) or type(assertion).__name__
