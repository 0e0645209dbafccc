"""A server's worlds, by API key."""

from collections.abc import Callable

from starlette.datastructures import Headers

from emulator.base import limits
from emulator.base.clock import monotonic
from emulator.base.errors import ApiError
from emulator.base.keys import is_worker_key, world_name_of
from emulator.server.web.driver import Driver
from emulator.world.world import Setup, World

WORLD_PREFIX = "emu-"
TEST_PREFIX = "emu-pytest-"
DEFAULT_WORLD = "default"
_MANY = 32


def api_key(headers: Headers) -> str:
    """SDK 2.x sends the key as a bearer token, and earlier ones as `x-api-key`."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return headers.get("x-api-key", "").strip() or (
        token.strip() if scheme.lower() == "bearer" else ""
    )


class Worlds:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.default_name = DEFAULT_WORLD
        """The fixture points this at the current test's world, for apps with a fixed key."""
        self.live: dict[str, Driver] = {}
        self.on_shrunk: Callable[[], None] = lambda: None
        """Called each time that half of many worlds have gone."""
        self._most_live = 0
        self._swept_at = monotonic()

    def get(self, key: str) -> Driver:
        name, now = self._name(key), monotonic()
        if now - self._swept_at > limits.WORLD_IDLE_SECONDS / 60:
            self._expire(now)
        if name not in self.live:
            if len(self.live) >= limits.WORLDS and name != self.default_name:
                remedy = "free those that are done with DELETE /_emulator/world"
                raise limits.exceeded(f"a server has at most {limits.WORLDS} worlds", remedy)
            self.live[name] = Driver(World(name, self.setup))
        driver = self.live[name]
        driver.used_at = now
        return driver

    def drop(self, key: str) -> None:
        """The next request with this key finds a new world."""
        self.free(self._name(key))

    def free(self, name: str) -> None:
        self._most_live = max(self._most_live, len(self.live))
        if driver := self.live.pop(name, None):
            driver.close()
        if self._most_live >= max(_MANY, 2 * len(self.live)):
            self._most_live = 0
            self.on_shrunk()

    def _expire(self, now: float) -> None:
        self._swept_at = now
        for name in list(self.live):  # A list of the drivers would keep them from being collected.
            driver = self.live[name]
            if name == self.default_name or driver.world.runtime.open_streams:
                driver.used_at = now
            elif now - driver.used_at > limits.WORLD_IDLE_SECONDS:
                self.free(name)

    def _name(self, key: str) -> str:
        if is_worker_key(key):
            key = world_name_of(key)
        if key.startswith(TEST_PREFIX) and self.default_name not in (DEFAULT_WORLD, key):
            raise ApiError(
                status=401,
                hint="this key belongs to a test that has ended. Build the client in each test, or "
                "set `emulator_autostart = true` for an application that keeps one",
            )
        return key if key.startswith(WORLD_PREFIX) else self.default_name

    def close(self) -> None:
        while self.live:
            self.live.popitem()[1].close()
