"""The headers that a request needs, and those that a response carries."""

import re
from functools import lru_cache

from starlette.datastructures import Headers

from emulator.base.clock import SECOND, format_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.server.api.betas import beta_exists
from emulator.world.world import World

MANAGED_AGENTS = "managed-agents-2026-04-01"
AGENT_MEMORY = "agent-memory-2026-07-22"
# A group takes exactly one of its betas. Those not named here take Managed Agents.
_BETAS = {
    "dreams": ("dreaming-2026-04-21",),
    "files": (),
    "memory_stores": (AGENT_MEMORY, MANAGED_AGENTS),
    "skills": (),
}
VERSIONS = ("2023-06-01", "2026-10-21")


def betas_of(headers: Headers) -> set[str]:
    return _names(_beta_line(headers))


def _beta_line(headers: Headers) -> str:
    return ",".join(headers.getlist("anthropic-beta"))


def _names(beta_line: str) -> set[str]:
    return {name.strip() for name in beta_line.split(",")}


def check(headers: Headers, group: str) -> None:
    version, workspace_id = headers.get("anthropic-version"), headers.get("anthropic-workspace-id")
    _check(group, _beta_line(headers), version, workspace_id)


@lru_cache(maxsize=64)  # A client sends the same ones every time.
def _check(group: str, beta_line: str, version: str | None, workspace_id: str | None) -> None:
    betas, accepted = _names(beta_line), _BETAS.get(group, (MANAGED_AGENTS,))
    if accepted and betas.isdisjoint(accepted):
        hint = f"this route needs the header anthropic-beta: {accepted[0]}"
        raise ApiError("not found", status=404, hint=hint)
    if len(betas.intersection(accepted)) > 1:
        raise ApiError(
            f"anthropic-beta: {' and '.join(accepted)} cannot be combined",
            hint="SDKs add the first by themselves, so leave `betas` out of this call",
        )
    if unknown := sorted(name for name in betas if name and not beta_exists(name)):
        names = ", ".join(f"`{name}`" for name in unknown)
        raise ApiError(f"Unexpected value(s) {names} for the `anthropic-beta` header.")
    if not version:
        raise ApiError("anthropic-version: header is required")
    if version not in VERSIONS:
        raise ApiError(
            f"anthropic-version: {quoted(version)} is not a valid version",
            hint=f"expected {' or '.join(VERSIONS)}",
        )
    if workspace_id is not None and not re.fullmatch(r"wrkspc_\w+", workspace_id):
        raise ApiError("anthropic-workspace-id: is not a valid workspace ID")


def account_headers(world: World, headers: Headers) -> dict[str, str]:
    # Any key is accepted, so it belongs to whichever workspace the client says it does.
    workspace_id = headers.get("anthropic-workspace-id", world.workspace_id)
    return {
        "anthropic-organization-id": world.organization_id,
        "anthropic-workspace-id": workspace_id,
    }


def rate_limit_headers(route_name: str, world: World) -> dict[str, str]:
    """The service's buckets, which never drain here: a test suite would empty them at once."""
    if route_name in ("agents.create", "sessions.create"):
        limit = 300
    elif route_name.endswith((".archive", ".delete")):
        limit = 1200
    else:
        return {}
    return {
        "anthropic-ratelimit-requests-limit": str(limit),
        "anthropic-ratelimit-requests-remaining": str(limit - 1),
        "anthropic-ratelimit-requests-reset": format_time(world.clock.now + 60 * SECOND)[:19] + "Z",
    }
