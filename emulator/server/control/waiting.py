"""What the routes that block have in common."""

from collections.abc import Callable

from emulator.base.errors import ApiError
from emulator.server.web.driver import Driver
from emulator.world import diagnosis


async def wait(driver: Driver, is_decided: Callable[[], object], timeout: float) -> str:
    """The result is why the wait ended, for when it is still not decided."""
    stuck_before = driver.world.watchdog.times_stuck
    await driver.until(lambda: is_decided() or None, timeout)
    if driver.closed:
        return "the world was reset or freed"
    if driver.world.watchdog.times_stuck > stuck_before:
        return "a session is stuck"
    return f"timeout {timeout:g} s"


def failure(driver: Driver, problem: str) -> ApiError:
    return ApiError(status=408, hint=f"{problem}\n{diagnosis.explain(driver.world)}")
