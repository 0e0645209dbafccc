"""The emulator's own limits. They lie above real use, and keep one client from starving others."""

from emulator.base.errors import ApiError

WORLDS = 20_000
WORLD_IDLE_SECONDS = 3600
WORLD_STREAMS = 5000
WORLD_BYTES = 2**30
"""What a world has taken in and its scripts have written, since it was made or reset."""
KEPT_BYTES = 2**28
"""What a server keeps of ended worlds for the later tests of their runs."""
SESSION_EVENTS = 200_000
MESSAGE_DELTAS = 100_000
"""Past this a preview stops early, as one may on the service too."""
STEP_CHARACTERS = 2**26
"""What the templates of one step may expand to."""


def exceeded(what: str, remedy: str) -> ApiError:
    return ApiError(hint=f"limit reached: {what}; {remedy}")


def world_is_full() -> ApiError:
    return exceeded(f"a world stores at most {WORLD_BYTES // 2**20} MiB", "POST /_emulator/reset")


def session_is_full() -> ApiError:
    return exceeded(f"a session holds at most {SESSION_EVENTS} events", "create another")
