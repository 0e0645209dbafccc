"""The hooks that give a test its world, and send the requests of its fixtures there.

A test's world begins before any of its fixtures is set up, and ends after the last is torn down.
A wider fixture is set up by its first test and torn down by whichever test comes last, and neither
need use the emulator. So each wider fixture is treated by who needs it, not by who happens to run:

- If only our tests need it, its requests are redirected, and it sees the emulator's variables.
- If other tests need it too, its requests are redirected, but the variables stay as they are, so
  that a client which it builds is still a real one in those tests.
- If none of our tests needs it, it is left alone.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pytest

from pytest_agents_emulator import markers, package_name, stash
from pytest_agents_emulator.usage import Usage, uses_emulator

if TYPE_CHECKING:
    from emulator.testing.fixture import FixtureWorld, SharedServer


@dataclass
class _Run:
    server: SharedServer | None = None
    usage: Usage | None = None
    item: pytest.Item | None = None
    """The test that began last."""
    world: FixtureWorld | None = None
    end_of_test: ExitStack = field(default_factory=ExitStack)
    asked_by_name: set[str] = field(default_factory=set)
    """The fixtures that our tests have requested only while they ran."""


_RUN: pytest.StashKey[_Run] = pytest.StashKey()


def shared_server(config: pytest.Config) -> SharedServer:
    run = _run(config)
    if not (run.server and run.server.is_usable):
        package_name.require_ours()
        from emulator.testing.fixture import SharedServer

        run.server = SharedServer(config)
        config.add_cleanup(run.server.close)
        config.add_cleanup(run.end_of_test.close)  # An interrupted test has no teardown.
    return run.server


def world_of(item: pytest.Item) -> FixtureWorld:
    """The test's world, which begins now if it has not yet."""
    if stash.WORLD not in item.stash:
        run, server = _run(item.config), shared_server(item.config)
        run.end_of_test.callback(server.note_between_tests, True)
        item.stash[stash.WORLD] = run.end_of_test.enter_context(_new_world(item))
    return item.stash[stash.WORLD]


def note_fixtures_asked_by_name(request: pytest.FixtureRequest) -> None:
    declared = request.node.fixturenames
    _run(request.config).asked_by_name.update(set(request.fixturenames).difference(declared))


@pytest.hookimpl(wrapper=True, specname="pytest_runtest_setup")
def pytest_runtest_setup_explaining(item: pytest.Item) -> Generator[None, None, None]:
    run = _run(item.config)
    run.item = item
    if run.server:
        run.server.note_between_tests(False)
    try:
        return (yield)
    except Exception as error:  # A wider fixture may have failed for want of the scenario.
        if run.world and run.world.marker_error:
            error.add_note(run.world.marker_error)
        raise


def pytest_runtest_setup(item: pytest.Item) -> None:
    """pytest calls this after it has looked at `skip` markers, and before it sets fixtures up."""
    if uses_emulator(item):
        world_of(item)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    with _run(item.config).end_of_test:
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    if request.scope == "function" or not (fixture := _WiderFixture.of(fixturedef, request)):
        return (yield)
    teardown = ExitStack()
    request.addfinalizer(teardown.close)  # The finalizer that is added first runs last.
    try:
        with fixture.setting_up():
            return (yield)
    finally:
        request.addfinalizer(lambda: teardown.enter_context(fixture.tearing_down()))


def pytest_enter_pdb(config: pytest.Config) -> None:
    if server := _run(config).server:
        server.observer.entered_pdb.set()


@dataclass
class _WiderFixture:
    name: str
    config: pytest.Config
    test: pytest.Item | None
    """A test of ours that needs the fixture. Its markers apply while no other test has a world."""
    is_shared: bool
    """Whether a test that does not use the emulator needs the fixture."""
    passthrough: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, definition: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> _WiderFixture | None:
        """None in a run that has nothing to do with the emulator."""
        run = _run(request.config)
        run.usage = run.usage or Usage(request.session.items)
        if not run.item or (run.usage.is_empty and not run.world):
            return None
        users = run.usage.users_of(definition, request.node, run.item)
        test = run.item if run.world else users.first_of_ours
        if test and not run.server and not package_name.is_ours():
            return None  # That test will say so.
        return cls(definition.argname, request.config, test, users.has_others)

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        if not self.test:
            yield
            return
        with self._in_a_world(self.test) as world:
            self.passthrough = world.passthrough
            yield
            world.keep_resources()

    @contextmanager
    def tearing_down(self) -> Iterator[None]:
        run = _run(self.config)
        if test := self.test or (run.item if self.name in run.asked_by_name else None):
            with self._in_a_world(test), shared_server(self.config).redirected(self.passthrough):
                yield
        elif run.server:
            with run.server.not_redirected():
                yield
        else:
            yield

    @contextmanager
    def _in_a_world(self, test: pytest.Item) -> Iterator[FixtureWorld]:
        with ExitStack() as stack:
            current = _run(self.config).world
            world = current or stack.enter_context(_new_world(test))
            if not self.is_shared:
                stack.enter_context(shared_server(self.config).environment())
            yield world
            if not current:
                world.fail_for_errors()


@contextmanager
def _new_world(item: pytest.Item) -> Iterator[FixtureWorld]:
    run = _run(item.config)
    with shared_server(item.config).world_for(item, markers.every(item, "scenario")) as run.world:
        try:
            yield run.world
        finally:
            run.world = None


def _run(config: pytest.Config) -> _Run:
    if _RUN not in config.stash:
        config.stash[_RUN] = _Run()
    return config.stash[_RUN]
