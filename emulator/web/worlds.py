"""A server's worlds, by API key."""

from starlette.datastructures import Headers

from emulator.web.driver import Driver
from emulator.world.world import Setup, World

WORLD_PREFIX = "emu-"
DEFAULT_WORLD = "default"


def api_key(headers: Headers) -> str:
    """SDK 2.x sends the key as a bearer token, and earlier ones as `x-api-key`."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return headers.get("x-api-key", "").strip() or (
        token.strip() if scheme.lower() == "bearer" else ""
    )


def world_name(key: str) -> str:
    return key if key.startswith(WORLD_PREFIX) else DEFAULT_WORLD


class Worlds:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._drivers: dict[str, Driver] = {}

    def get(self, key: str) -> Driver:
        name = world_name(key)
        if name not in self._drivers:
            self._drivers[name] = Driver(World(name, self.setup))
        return self._drivers[name]

    def close(self) -> None:
        while self._drivers:
            self._drivers.popitem()[1].close()
