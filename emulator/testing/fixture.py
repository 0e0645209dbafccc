"""What is behind the pytest fixture: one server for the process, and a world for each test."""

import gc
import os
import secrets
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any

import pytest

from emulator.base.text import suggest
from emulator.base.wire import Json
from emulator.server.web.worlds import TEST_PREFIX
from emulator.testing import sdk
from emulator.testing.control_client import Connections, EmulatorError
from emulator.testing.deep_marker import DeepTest
from emulator.testing.explore_marker import plan_for
from emulator.testing.handle import Emulator
from emulator.testing.in_process import DebuggerAware, DirectConnections, local_server
from emulator.testing.scenario_sources import ScenarioSource, bundles_for
from emulator.world.verdict import warning_codes


class _TestObserver(DebuggerAware):
    """Spares most tests a call for the diagnosis, which would be a third of the fixture's cost."""

    has_news = False

    def error(self, finding: Json) -> None:
        self.has_news = True

    def expectation(self) -> None:
        self.has_news = True


@dataclass
class FixtureWorld:
    """The world of one run of one test."""

    emulator: Emulator
    """The test's handle, which goes over HTTP so that it works in a forked process too."""
    direct: Emulator
    """The fixture's own handle on the same world."""
    fail_on: list[str]
    observer: _TestObserver

    def raise_from_functions(self) -> None:
        __tracebackhide__ = True
        if functions := self.emulator._functions:
            functions.raise_failure()

    def problems(self) -> str:
        """Why the test fails, even if the application swallowed every sign of it."""
        # A function's last step may be on its way, and the call waits for it.
        if not (self.fail_on or self.observer.has_news or self.emulator._functions):
            return ""
        diagnosis = self.direct.diagnosis()
        for each in diagnosis["warnings"]:
            # A test that missed its fault or its scenario has not tested what it set out to.
            if (
                each["code"] in ("unused_fault", "unused_match")
                and each["code"] not in self.fail_on
            ):
                warnings.warn(pytest.PytestWarning(f"emulator: {each['message']}"), stacklevel=1)
        fatal = [each for each in diagnosis["warnings"] if each["code"] in self.fail_on]
        return "\n".join(
            f"emulator: {f['code']}: {f['message']}" for f in diagnosis["errors"] + fatal
        )


class SharedServer:
    def __init__(self, config: pytest.Config) -> None:
        self.observer = _TestObserver()
        self._cleanup = ExitStack()
        self._server = self._cleanup.enter_context(local_server(self.observer))
        self._connections = Connections(self._server.url)
        self._cleanup.callback(self._connections.close)
        self._direct = DirectConnections(self._server)
        self._fixed_key = _new_key() if config.getini("emulator_autostart") else None
        self._looked_for_clients = False
        if self._fixed_key:
            self._cleanup.enter_context(self._pointing_at(self._fixed_key))

    @property
    def is_usable(self) -> bool:
        """A test in a fork can reset the parent's default world, but not make a new one."""
        return bool(self._fixed_key) or not self._server.is_inherited

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def world_for(
        self, item: pytest.Item, markers: list[pytest.Mark], deep: DeepTest | None
    ) -> Iterator[FixtureWorld]:
        key = self._fixed_key or _new_key()
        self._warn_of_real_clients()
        self.observer.has_news = self._server.is_inherited  # A fork's observer hears nothing.
        with self._pointing_at(key), Emulator._on(self._connections, key) as emulator:
            direct = Emulator._on(self._direct, key)
            try:
                if self._fixed_key:
                    direct.reset()
                emulator._start = partial(_prepare, direct, item, markers, deep)
                fail_on = _prepare(direct, item, markers, deep)
                yield FixtureWorld(emulator, direct, fail_on, self.observer)
            finally:
                if deep:
                    deep.end("failed")  # If the test was never called.
                try:
                    emulator._stop_functions()  # Their polls would make the world anew.
                finally:
                    self._server.call_soon(partial(self._server.app.worlds.free, key))

    @contextmanager
    def _pointing_at(self, key: str) -> Iterator[None]:
        self._server.call_soon(partial(self._server.app.worlds.make_default, key))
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


def _prepare(
    emulator: Emulator, item: pytest.Item, markers: list[pytest.Mark], deep: DeepTest | None
) -> list[str]:
    """Apply the test's `scenario` markers in order, and return their `fail_on`."""
    settings: dict[str, Any] = {k: v for marker in markers for k, v in marker.kwargs.items()}
    named = settings.pop("fail_on", [])
    try:
        fail_on = sorted(warning_codes([named] if isinstance(named, str) else map(str, named)))
    except (TypeError, ValueError) as error:
        raise pytest.fail.Exception(f"emulator: fail_on: {error}", pytrace=False) from None
    try:
        emulator.configure(**settings)
        if plan := plan_for(item):
            emulator.configure(**plan.settings())
        scenarios = [_locate(each, item) for marker in markers for each in marker.args]
        bundles = bundles_for(scenarios, folder=item.path.parent)
        # The test cannot define its functions before this.
        emulator._load([bundle | {"functions_follow": True} for bundle in bundles])
        if deep:
            deep.begin(emulator, fail_on)
    except EmulatorError as error:
        raise pytest.fail.Exception(f"emulator: {error}", pytrace=False) from None
    return fail_on


def _locate(scenario: ScenarioSource, item: pytest.Item) -> ScenarioSource:
    if not isinstance(scenario, str | os.PathLike):
        return scenario
    places = list(
        dict.fromkeys(base / scenario for base in (item.path.parent, item.config.rootpath))
    )
    for path in places:
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises if the name is too long)
            # Messages then give short paths, which a terminal can open.
            with suppress(ValueError):
                return path.relative_to(Path.cwd())
            return path
    nearby = [each.name for path in places for each in path.parent.glob(f"*{escape(path.suffix)}")]
    advice = f"; {suggest(places[0].name, nearby)}" if nearby else ""
    raise EmulatorError(f"no scenario at {' or '.join(map(str, places))}{advice}")
