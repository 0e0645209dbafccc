"""The API's routes, a module for each path under /v1. A route's name is the SDK's method."""

import importlib
from functools import cache

from emulator.server.web.routing import Router

TOP_GROUPS = (
    "agents",
    "deployment_runs",
    "deployments",
    "dreams",
    "environments",
    "files",
    "memory_stores",
    "messages",
    "models",
    "sessions",
    "skills",
    "vaults",
)
# Paths below a much-used group that have a module of their own.
_NESTED = {("sessions", "resources"): "session_resources", ("environments", "work"): "work"}
GROUPS = (*TOP_GROUPS, *_NESTED.values())


def group_of(path: str) -> str:
    top, _, below, *_ = [*path.removeprefix("/v1/").split("/"), "", ""]
    return _NESTED.get((top, below), top)


@cache
def router(group: str) -> Router:
    """Groups are imported on first use, so that a test pays only for those that it calls."""
    found: Router = importlib.import_module(f"{__name__}.{group}").routes
    return found
