"""A server's worlds, by API key."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from starlette.datastructures import Headers

from emulator.base import limits
from emulator.base.clock import monotonic
from emulator.base.ids import is_worker_key, world_name_of
from emulator.base.wire import Json
from emulator.judging.judge import play_pending_turns
from emulator.judging.verdict import Verdict
from emulator.scenario.model import Scenario
from emulator.server.web.driver import Driver, UnsavedError
from emulator.server.web.saves import Save
from emulator.world.saving.inheritance import Inheritance
from emulator.world.world import Setup, World

if TYPE_CHECKING:  # SQLite is imported only by a server that has a state file.
    from emulator.server.web.kept_world import KeptWorld

WORLD_PREFIX = "emu-"
DEFAULT_WORLD = "default"


def api_key(headers: Headers) -> str:
    """SDK 2.x sends the key as a bearer token, and earlier ones as `x-api-key`.

    Of a request that is signed for AWS, the id of the access key stands for the key.
    """
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.startswith("AWS4-"):
        scheme, token = "bearer", token.partition("Credential=")[2].partition("/")[0]
    return headers.get("x-api-key", "").strip() or (
        token.strip() if scheme.lower() == "bearer" else ""
    )


class Worlds:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._state: KeptWorld | None = None
        self.default_name = DEFAULT_WORLD
        self.live: dict[str, Driver] = {}
        self.saves: dict[str, Save] = {}
        """Under `--watch`, the latest save of each file, oldest first."""
        self.inheritance = Inheritance()
        self.lately_ended: deque[World] = deque(maxlen=0)
        """Give it room, and a report also has the worlds that ended without a finding."""
        self._ended = Verdict()
        self._swept_at = monotonic()

    def keep_default_in(self, state: "KeptWorld") -> None:
        """Call it before the first request."""
        self._state = state
        self._begin_kept()

    async def start(self) -> None:
        """A world from a state file has turns to end and schedules to follow, without a request."""
        if self._state:
            self._state.catch_up()
            await self.run_to_rest()

    def get(self, key: str) -> Driver:
        name, now = self._name(key), monotonic()
        if now - self._swept_at > limits.WORLD_IDLE_SECONDS / 60:
            self._expire(now)
        if name not in self.live and self._state and name == DEFAULT_WORLD:
            self._begin_kept()
        elif name not in self.live:
            if len(self.live) >= limits.WORLDS and name != self.default_name:
                remedy = "free those that are done with DELETE /_emulator/world"
                raise limits.exceeded(f"a server has at most {limits.WORLDS} worlds", remedy)
            self._begin(World(name, self.setup))
        driver = self.live[name]
        driver.used_at = now
        return driver

    def make_default(self, name: str) -> None:
        """Begin a test's world, which also serves the applications that have a key of their own."""
        self.free(self.default_name)
        self.default_name = name

    def load(self, scenario: Scenario, *, in_place_of: str | None = None) -> None:
        """Into every world, present and future. `in_place_of` is a name that it had before."""
        gone = (scenario.name, in_place_of)
        others = (each for each in self.setup.scenarios if each.name not in gone)
        self.setup = replace(self.setup, scenarios=(*others, scenario))
        for driver in self.live.values():
            driver.world.setup = self.setup
            driver.world.reload(scenario)
            if in_place_of:
                driver.world.library.unload(in_place_of)

    async def run_to_rest(self) -> None:
        for driver in list(self.live.values()):
            await driver.run_to_rest()

    def drop(self, key: str) -> None:
        """The next request with this key finds a new world."""
        name = self._name(key)
        state = self._state if name == DEFAULT_WORLD else None
        if state:
            state.empty()
        self.free(name)
        if state:
            self._begin_kept()
            state.catch_up()

    def reset(self, key: str) -> None:
        """Begin the world anew. Its test is still judged by what went wrong before."""
        earlier = self.get(key).world
        self.drop(key)
        if earlier.is_used or earlier.findings.follows_requests:
            self.get(key).world.findings.follow(earlier.findings)

    def free(self, name: str) -> None:
        if driver := self.live.pop(name, None):
            try:
                play_pending_turns(driver.world)
                self.inheritance.end(driver.world)
                self._ended.add(driver.world)
            finally:
                self._end(driver)

    def play_pending_turns(self) -> None:
        for driver in self.live.values():
            play_pending_turns(driver.world)

    def verdict(self) -> Verdict:
        """On every world since the start."""
        return self._ended.including(driver.world for driver in self.live.values())

    def to_report(self, fail_on: Collection[str]) -> list[World]:
        """The worlds that fail the verdict, then those with other errors, then the newest."""
        live = [each.world for each in sorted(self.live.values(), key=lambda each: each.used_at)]
        others = [each for each in reversed([*self.lately_ended, *live]) if each.is_used]
        others.sort(key=lambda each: not each.findings.errors)
        return list(dict.fromkeys([*self.verdict().failed_worlds(fail_on), *others]))

    def listed(self) -> list[Json]:
        """The live worlds, the most recently used first."""
        drivers = sorted(self.live.values(), key=lambda driver: driver.used_at, reverse=True)
        return [self._view(driver) for driver in drivers]

    def _begin(self, world: World, save: Callable[[], None] | None = None) -> None:
        self.inheritance.begin(world)
        driver = self.live[world.name] = Driver(world, save)
        driver.used_at = monotonic()

    def _begin_kept(self) -> None:
        assert self._state is not None
        self._begin(self._state.restore(DEFAULT_WORLD, self.setup), self._save)

    def _save(self) -> None:
        """A world that is ahead of its file is given up. The next request finds the saved one."""
        assert self._state is not None
        try:
            self._state.save()
        except UnsavedError:
            self.free(DEFAULT_WORLD)
            raise

    def _end(self, driver: Driver) -> None:
        driver.close()
        if driver.world.is_used:
            self.lately_ended.append(driver.world)

    def _view(self, driver: Driver) -> Json:
        world = driver.world
        return {
            "errors": len(world.findings.errors),
            "idle_seconds": round(monotonic() - driver.used_at, 3),
            "is_default": world.name == self.default_name,
            "name": world.name,
            "open_streams": world.runtime.open_streams,
            "requests": len(world.journal.entries),
            "sessions": len(world.sessions.played()),
        }

    def _expire(self, now: float) -> None:
        self._swept_at = now
        for name, driver in list(self.live.items()):
            if name == self.default_name or driver.world.runtime.open_streams:
                driver.used_at = now
            elif now - driver.used_at > limits.WORLD_IDLE_SECONDS:
                self.free(name)

    def _name(self, key: str) -> str:
        if is_worker_key(key):
            key = world_name_of(key)
        return key if key.startswith(WORLD_PREFIX) else self.default_name

    def close(self) -> None:
        if self._state:
            self._state.close()
        self._ended = self.verdict()
        for name in list(self.live):
            self._end(self.live.pop(name))
