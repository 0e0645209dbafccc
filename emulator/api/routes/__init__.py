"""The API's routes, a module for each path under /v1. A route's name is the SDK's method."""

import importlib
from functools import cache

from emulator.web.routing import Router

GROUPS = ("agents", "environments", "sessions")


@cache
def router(group: str) -> Router:
    """Groups are imported on first use, so that a test pays only for those that it calls."""
    found: Router = importlib.import_module(f"{__name__}.{group}").routes
    return found
