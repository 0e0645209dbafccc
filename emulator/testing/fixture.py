"""What is behind the pytest fixture: one server for the process, and a world for each test."""

import gc
import os
import secrets
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import pytest

from emulator.judging.report import with_timelines
from emulator.server.web.worlds import TEST_PREFIX
from emulator.testing import sdk
from emulator.testing.control_client import Connections
from emulator.testing.explored_test import ExploredTest
from emulator.testing.handle import Emulator
from emulator.testing.in_process import DebuggerAware, local_server
from emulator.testing.scenario_marker import failing_the_test, read_markers
from emulator.world.world import World


@dataclass
class FixtureWorld:
    """The world of one run of one test."""

    emulator: Emulator
    fail_on: list[str]
    freed: Future[World] | None = None
    """The world once the server has let go of it. Only then does pytest report a teardown."""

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

    def problems(self) -> str:
        """Why the test fails, even if the application swallowed every sign of it."""
        judgement = self.emulator._call("POST", "judgement", fail_on=self.fail_on)
        for each in judgement["warnings"]:
            # A test that missed its fault or its scenario has not tested what it set out to.
            if each["code"] in ("unused_fault", "unused_match"):
                warnings.warn(pytest.PytestWarning(f"emulator: {each['message']}"), stacklevel=1)
        return "\n".join(f"emulator: {f['code']}: {f['message']}" for f in judgement["failures"])


class SharedServer:
    def __init__(self, config: pytest.Config) -> None:
        self.observer = DebuggerAware()
        self._cleanup = ExitStack()
        self._server = self._cleanup.enter_context(local_server(self.observer))
        self._connections = Connections(self._server.url)
        self._cleanup.callback(self._connections.close)
        self._fixed_key = _new_key() if config.getini("emulator_autostart") else None
        self._looked_for_clients = False
        if self._fixed_key:
            self._cleanup.enter_context(self._pointing_at(self._fixed_key))
            self._serve(self._new_world(self._fixed_key))

    @property
    def is_usable(self) -> bool:
        """A test in a fork can reset the parent's default world, but not make a new one."""
        return bool(self._fixed_key) or not self._server.is_inherited

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def world_for(
        self, item: pytest.Item, markers: list[pytest.Mark], deep: ExploredTest | None
    ) -> Iterator[FixtureWorld]:
        key = self._fixed_key or _new_key()
        self._warn_of_real_clients()
        is_fork = self._server.is_inherited
        with self._pointing_at(key), Emulator._on(self._connections, key) as emulator:
            prepare = partial(self._prepare, emulator, item, markers, deep)
            emulator._start = partial(prepare, over_http=True)
            world = FixtureWorld(emulator, [])
            try:
                if is_fork:  # Only a socket reaches the parent's server.
                    emulator._call("POST", "reset")
                world.fail_on = prepare(over_http=is_fork)
                yield world
            finally:
                if deep:
                    deep.end("failed")  # If the test was never called.
                try:
                    emulator._stop_functions()  # Their polls would make the world anew.
                finally:
                    if not is_fork:
                        world.freed = Future()
                        self._server.call_soon(partial(self._free, key, world.freed))

    def _free(self, key: str, freed: Future[World]) -> None:
        """On the server's thread."""
        worlds = self._server.app.worlds
        driver = worlds.live.get(key)  # The test itself may have freed it.
        try:
            worlds.free(key)
        finally:
            freed.set_result(driver.world if driver else self._new_world(key))

    def _prepare(
        self,
        emulator: Emulator,
        item: pytest.Item,
        markers: list[pytest.Mark],
        deep: ExploredTest | None,
        *,
        over_http: bool,
    ) -> list[str]:
        """Apply the test's markers, and return their `fail_on`."""
        with failing_the_test():
            start = read_markers(item, markers)
            if over_http:
                start.send(emulator)
            else:  # Waiting for the server's thread would add almost half to the fixture's cost.
                start.apply(world := self._new_world(emulator.api_key))
                self._serve(world)
            if deep:
                deep.begin(emulator, start.fail_on)
        return start.fail_on

    def _new_world(self, key: str) -> World:
        return World(key, self._server.app.worlds.setup)

    def _serve(self, world: World) -> None:
        """From here on, only the server's thread touches it."""
        self._server.call_soon(partial(self._server.app.worlds.adopt, world))

    @contextmanager
    def _pointing_at(self, key: str) -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            for name in sdk.credentials(os.environ):
                patch.delenv(name)
            for name, value in sdk.variables_for(self._server.url, key).items():
                patch.setenv(name, value)
            yield

    def _warn_of_real_clients(self) -> None:
        anthropic = sys.modules.get("anthropic")
        if self._fixed_key or self._looked_for_clients or anthropic is None:
            return
        self._looked_for_clients = True
        kinds = (anthropic.Anthropic, anthropic.AsyncAnthropic)
        # `type` rather than `isinstance`, which would wake lazy proxies among the objects.
        clients = (each for each in gc.get_objects() if issubclass(type(each), kinds))
        if any("anthropic.com" in str(getattr(client, "base_url", "")) for client in clients):
            message = (
                "an Anthropic client that is aimed at the real API already exists, and the "
                "emulator fixture cannot redirect it. If the application builds it on import, set "
                "`emulator_autostart = true` in the pytest configuration."
            )
            warnings.warn(pytest.PytestWarning(message), stacklevel=1)


def _new_key() -> str:
    return TEST_PREFIX + secrets.token_hex(8)
