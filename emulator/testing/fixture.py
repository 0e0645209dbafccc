"""What is behind the pytest fixture: one server for the process, and a world for each test."""

import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import count
from typing import Any

import pytest

from emulator.judging.report import with_timelines
from emulator.testing import offline
from emulator.testing.control_client import Connections
from emulator.testing.explored_test import ExploredTest
from emulator.testing.handle import Emulator
from emulator.testing.in_process import DebuggerAware, local_server
from emulator.testing.scenario_marker import Start, failing_the_test, read_markers
from emulator.world.world import World


class FixtureWorld:
    """The world of one run of one test, from before its first fixture until after its last."""

    def __init__(
        self,
        emulator: Emulator,
        redirect: offline.Redirect,
        read_start: Callable[[], Start],
        is_as_judged: Callable[[], bool],
    ) -> None:
        self.emulator, self._redirect = emulator, redirect
        self._read_start, self._is_as_judged = read_start, is_as_judged
        self._judgement: dict[str, Any] = {}
        self._start = Start()
        self._has_served_wider_fixture = False
        self.marker_error: str | None = None
        """Why the markers have not been applied. A wider fixture may yet write their files."""
        self.freed: Future[World] | None = None
        """The world once the server has let go of it. Only then does pytest report a teardown."""
        redirect.last_request_at = None
        try:
            self._apply_markers()
        except pytest.fail.Exception as failure:
            self.marker_error = failure.msg

    @property
    def fail_on(self) -> list[str]:
        return self._start.fail_on

    @property
    def passthrough(self) -> list[str]:
        return self._start.passthrough

    @property
    def last_request_line(self) -> str | None:
        """`file:line: source` of the user's code that made the latest API request."""
        line = self._redirect.last_request_at
        return str(line) if line else None

    def keep_resources(self) -> None:
        """Later tests inherit what a wider fixture has created as it is now."""
        self._has_served_wider_fixture = True
        self.emulator._call("POST", "world/keep")

    @contextmanager
    def for_test(self, explored: ExploredTest | None) -> Iterator[Emulator]:
        """Around the test's own fixtures and its call, which come after the wider fixtures."""
        if self.marker_error or (explored and self._has_served_wider_fixture):
            self._start_over()  # Wider fixtures are set up in one run only, and all start alike.

        def begin() -> None:
            if explored:
                with failing_the_test():
                    explored.begin(self.emulator)

        def restart() -> None:
            self._apply_markers()
            begin()

        self.emulator._start = restart
        with (
            self._redirect.switched(on=True, passthrough=self.passthrough),
            self._redirect.environment.applied(self.emulator.api_key),
        ):
            begin()
            yield self.emulator

    def _apply_markers(self) -> None:
        with failing_the_test():
            self._start = self._read_start()
            self._start.apply(self.emulator)

    def _start_over(self) -> None:
        if not self.marker_error:
            self.fail_for_errors()
        self.marker_error = None
        self.emulator._call("DELETE", "world")
        self._apply_markers()

    def judge(self) -> list[dict[str, str]]:
        """Fail the test, even if the application has swallowed every sign. Else, give warnings."""
        __tracebackhide__ = True
        # A test is judged again after its teardown, which seldom changes anything.
        if not (self._judgement and self._is_as_judged()):
            self._judgement = self.emulator._call("POST", "judgement", fail_on=self.fail_on)
        if failures := self._judgement["failures"]:
            self.raise_from_functions()  # A turn that was pending may have been a function's.
            _fail_for(failures)
        return list(self._judgement["warnings"])

    def fail_for_errors(self) -> None:
        """For a world that only wider fixtures have used, and that no test is judged by."""
        __tracebackhide__ = True
        _fail_for(self.emulator._call("POST", "judgement")["failures"])

    def report(self) -> str:
        return with_timelines(self.freed.result()) if self.freed else self.emulator.report()

    def html(self, title: str, failure: str) -> str:
        # A traceback may hold half a surrogate pair, which no request can.
        failure = failure.encode(errors="backslashreplace").decode()
        if not self.freed:
            return str(self.emulator._call("POST", "report.html", title=title, failure=failure))
        from emulator.server.inspector import reports

        return reports.of_run(title, [self.freed.result()], failure)

    def raise_from_functions(self) -> None:
        __tracebackhide__ = True
        if functions := self.emulator._functions:
            functions.raise_failure()


def _fail_for(failures: list[dict[str, str]]) -> None:
    __tracebackhide__ = True
    if failures:
        text = "\n".join(f"emulator: {each['code']}: {each['message']}" for each in failures)
        pytest.fail(text, pytrace=False)


class SharedServer:
    def __init__(self, config: pytest.Config) -> None:
        self.observer = DebuggerAware()
        self._cleanup = ExitStack()
        self._server = self._cleanup.enter_context(local_server(self.observer))
        self._connections = Connections(self._server.url)
        self._cleanup.callback(self._connections.close)
        run = f"emu-run-{secrets.token_hex(8)}-"
        self._keys = (f"{run}{number}" for number in count(1))
        self._redirect = offline.Redirect(self._server.url, run)
        self._cleanup.callback(self._redirect.close)
        self._fixed_key = next(self._keys) if config.getini("emulator_autostart") else None
        if self._fixed_key:
            self._serve(self._fixed_key)
            self._cleanup.enter_context(self.redirected([]))
            self._cleanup.enter_context(self.environment())

    @property
    def is_usable(self) -> bool:
        """A test in a fork can renew the parent's default world, but not choose another."""
        return bool(self._fixed_key) or not self._server.is_inherited

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def world_for(self, item: pytest.Item, markers: list[pytest.Mark]) -> Iterator[FixtureWorld]:
        """A new world, to which API requests go meanwhile."""
        key = self._fixed_key or next(self._keys)
        with Emulator._on(self._connections, key) as emulator:
            if self._server.is_inherited:  # Only a socket reaches the parent's server.
                emulator._call("DELETE", "world")
            else:
                self._serve(key)
            read_start = partial(read_markers, item, markers)
            is_as_judged = partial(self._is_as_judged, key)
            world = FixtureWorld(emulator, self._redirect, read_start, is_as_judged)
            try:
                with self.redirected(world.passthrough):
                    yield world
            finally:
                try:
                    emulator._stop_functions()  # Their polls would make the world anew.
                finally:
                    if not self._server.is_inherited:
                        world.freed = Future()
                        self._server.call_soon(partial(self._free, key, world.freed))

    def redirected(self, passthrough: list[str]) -> AbstractContextManager[None]:
        offline.patch_libraries()
        return self._redirect.switched(on=True, passthrough=passthrough)

    def not_redirected(self) -> AbstractContextManager[None]:
        return self._redirect.switched(on=False)

    def environment(self) -> AbstractContextManager[None]:
        """Variables for what outlives a test. Their key always reaches the current world."""
        return self._redirect.environment.applied(self._fixed_key or offline.STAND_IN_KEY)

    def note_between_tests(self, is_between: bool) -> None:
        self._redirect.is_between_tests = is_between

    def _serve(self, key: str) -> None:
        self._server.call_soon(partial(self._server.app.worlds.make_default, key))

    def _is_as_judged(self, key: str) -> bool:
        driver = self._server.app.worlds.live.get(key)
        return bool(driver and driver.is_as_judged and not self._server.is_inherited)

    def _free(self, key: str, freed: Future[World]) -> None:
        """On the server's thread."""
        worlds = self._server.app.worlds
        world = worlds.get(key).world
        try:
            worlds.free(key)
        finally:
            freed.set_result(world)
