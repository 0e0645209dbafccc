"""`@pytest.mark.explore`: one item, run as often as the server's search directs."""

import hashlib
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pytest

from emulator.testing.explore_options import ExploreOptions
from emulator.testing.handle import Emulator
from emulator.testing.pytest_adapter import run_unreported, tear_down_parents

_SECTION = "emulator: explore"

# A client gets this long to end by itself once its streams and requests fail with the diagnosis.
_SECONDS_TO_GIVE_UP = 0.25
_ASSERTIONS = (AssertionError, pytest.fail.Exception)


@dataclass(frozen=True)
class _Judged:
    run: int
    failure: str | None
    result: dict[str, Any] | None


class ExploredTest:
    def __init__(self, item: pytest.Function, options: ExploreOptions) -> None:
        self._item, self._options = item, options
        self._replay: str | None = item.config.getoption("emulator_replay")
        self._cache: pytest.Cache | None = getattr(item.config, "cache", None)
        self._cache_key = f"emulator/explore/{hashlib.sha256(item.nodeid.encode()).hexdigest()}"
        self._id: str | None = None
        self._plan = ""
        self._world: Emulator | None = None
        """That of the run under way."""
        self._fail_on: list[str] = []
        self._judged: _Judged | None = None

    # What the fixture calls

    def begin(self, world: Emulator, fail_on: list[str]) -> None:
        if self._id is None:
            options, remembered = self._options, self._remembered()
            self._id = world._call(
                "POST",
                "explorations",
                runs=options.runs,
                cuts=options.cuts,
                deep=options.deep,
                skip=options.skip,
                fatal=bool(options.may_raise),
                first=[remembered] if remembered else [],
                replay=self._replay,
            )["id"]
        self._plan = world._call("POST", f"explorations/{self._id}/begin")["plan"]
        self._world, self._fail_on = world, fail_on

    @contextmanager
    def judging(self) -> Iterator[None]:
        """Around the test's call, which then fails exactly if the run has."""
        __tracebackhide__ = True
        try:
            with _interrupted_when(self._hang):
                yield
        except (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception):
            raise
        except (Exception, pytest.fail.Exception, BaseExceptionGroup) as error:
            is_permitted = _is_one_of(error, self._options.may_raise)
            if not self._world or self.end("raised" if is_permitted else "failed"):
                raise
        else:
            if failure := self.end("passed"):
                pytest.fail(failure, pytrace=False)

    def end(self, outcome: str) -> str | None:
        """Why the run has failed, if one was under way and it has."""
        world, self._world = self._world, None
        if world is None:
            return None
        path = f"explorations/{self._id}/end"
        self._judged = _Judged(**world._call("POST", path, outcome=outcome, fail_on=self._fail_on))
        return self._judged.failure

    # pytest's protocol

    def run(self, nextitem: pytest.Item | None, before_each: Callable[[], None]) -> None:
        item = self._item
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        *reports, teardown = self._explore(before_each)
        for report in [*reports, tear_down_parents(item, nextitem) or teardown]:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _explore(self, before_each: Callable[[], None]) -> list[pytest.TestReport]:
        """The reports of the run to show. Fixtures of wider scopes stay up from run to run."""
        kept: dict[int, list[pytest.TestReport]] = {}
        seconds = 0.0
        while True:
            before_each()
            reports = run_unreported(self._item, self._item.parent)
            seconds += sum(report.duration for report in reports)
            judged, self._judged = self._judged, None
            if judged is None or any(_is_skip(report) for report in reports):
                return reports
            if not judged.failure and any(r.failed and r.when == "teardown" for r in reports):
                return _told(reports, f"A teardown failed. {_replay_advice(self._plan)}")
            if judged.failure or judged.run == 1:
                kept[judged.run] = reports
            if judged.result:
                return self._conclude(kept[judged.result["run"]], judged.result, seconds)

    def _conclude(
        self, reports: list[pytest.TestReport], result: dict[str, Any], seconds: float
    ) -> list[pytest.TestReport]:
        plan, text = result["plan"], result["text"]
        for report in reports:
            report.duration = seconds if report.when == "call" else 0
        if self._replay:
            return _told(reports, text)
        if self._cache and (plan or (result["passed"] and self._remembered())):
            self._cache.set(self._cache_key, plan or "")
        return _told(reports, f"{text}\n{_replay_advice(plan)}" if plan else text)

    def _remembered(self) -> str:
        """The plan that failed last time, if the test has not passed since."""
        return str(self._cache.get(self._cache_key, "")) if self._cache else ""

    def _hang(self) -> str | None:
        world = self._world
        return world._call("GET", f"explorations/{self._id}")["hang"] if world else None


def _replay_advice(plan: str) -> str:
    return f"Replay it with: --emulator-replay={plan}"


def _told(reports: list[pytest.TestReport], text: str) -> list[pytest.TestReport]:
    failed = [report for report in reports if report.failed]
    for report in failed[:1] or [report for report in reports if report.when == "call"]:
        report.sections.append((_SECTION, text))
    return reports


def _is_skip(report: pytest.TestReport) -> bool:
    """A test that is marked `xfail` is explored to the end, since it only shows as skipped."""
    return report.skipped and not hasattr(report, "wasxfail")


def _is_one_of(error: BaseException, types: tuple[type[BaseException], ...]) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(_is_one_of(each, types) for each in error.exceptions)
    return isinstance(error, types) and not isinstance(error, _ASSERTIONS)


@contextmanager
def _interrupted_when(find_hang: Callable[[], str | None]) -> Iterator[None]:
    """End a test that outlasts its hang, as one does that waits for a thread which has died.

    Only a signal wakes a blocked thread. SIGURG is one that programs and plugins leave alone.
    """
    __tracebackhide__ = True
    main = threading.main_thread()
    if not hasattr(signal, "pthread_kill") or threading.current_thread() is not main:
        yield
        return
    is_done, hangs = threading.Event(), list[str]()

    def give_up(*_: object) -> None:
        __tracebackhide__ = True
        if hangs and not is_done.is_set():
            pytest.fail(f"emulator: stuck: {hangs[0]}")

    def watch() -> None:
        while not is_done.wait(_SECONDS_TO_GIVE_UP):
            if hangs:
                signal.pthread_kill(main.ident or 0, signal.SIGURG)
            elif hang := find_hang():
                hangs.append(hang)

    previous = signal.signal(signal.SIGURG, give_up)
    watcher = threading.Thread(target=watch, name="emulator-hangs", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()
        signal.signal(signal.SIGURG, previous)
