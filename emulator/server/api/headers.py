"""The headers that a request needs, and those that a response carries."""

import re

from starlette.datastructures import Headers

from emulator.base.clock import SECOND, format_time, wall_seconds
from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.world.world import World

MANAGED_AGENTS = "managed-agents-2026-04-01"
AGENT_MEMORY = "agent-memory-2026-07-22"
# A group takes exactly one of its betas. Those not named here take Managed Agents.
_GROUP_BETAS = {
    "dreams": ("dreaming-2026-04-21",),
    "files": (),
    "memory_stores": (AGENT_MEMORY, MANAGED_AGENTS),
    "messages": (),
    "models": (),
    "skills": (),
}
VERSIONS = ("2023-06-01", "2026-10-21")

_LISTED_ON = "2026-12-25"
_LISTED = """
admin-ip-allowlist-2026-10-22 admin-user-sign-out-2026-10-08 advisor-tool-2026-03-01
agent-memory-2026-07-22 analytics-usage-cost-2026-08-24 ce-claude-code-managed-settings-2026-10-06
ce-connectors-2026-09-16 ce-plugins-2026-09-01 ce-project-tags-2026-10-09 code-execution-2025-05-22
compact-2026-01-12 compact-2026-09-04 computer-use-2024-10-22 computer-use-2025-01-24
computer-use-2025-11-24 context-1m-2025-08-07 context-management-2025-06-27
dev-full-thinking-2025-05-14 dreaming-2026-04-21 efs-2026-10-01 experimental-claude-tag-2026-10-21
extended-cache-ttl-2025-04-11 fallback-credit-2026-06-01 fallback-credit-2026-07-01
fast-mode-2026-02-01 files-api-2025-04-14 google-managed-data-controls-2026-09-01
inline-tools-2026-09-15 interleaved-thinking-2025-05-14 managed-agents-2026-04-01
mcp-client-2025-04-04 mcp-client-2025-11-20 mcp-client-2026-09-15 mcp-client-2026-11-21
mcp-tunnels-2026-06-22 message-batches-2024-09-24 message-threads-2026-08-12
mid-conversation-output-config-2026-07-01 mid-conversation-system-clear-at-2026-08-21
mid-conversation-tool-changes-2026-07-01 model-context-window-exceeded-2025-08-26
output-128k-2025-02-19 output-300k-2026-03-24 pdfs-2024-09-25 platform-efs-attestation-2026-11-05
prompt-caching-2024-07-31 resumption-2026-10-08 server-side-fallback-2026-06-01
server-side-fallback-2026-07-01 skills-2025-10-02 spend-limit-reads-2026-09-26
structured-outputs-2025-11-13 task-budgets-2026-03-13 telemetry-destinations-2026-08-11
thinking-binding-controls-2026-08-01 thinking-display-titles-2026-12-01
thinking-display-updates-2026-08-18 thinking-token-count-2026-05-13 token-counting-2024-11-01
token-efficient-tools-2025-02-19 user-profiles-2026-03-24 user-profiles-2026-08-18
user-profiles-2026-09-04 user-profiles-billing-2026-10-01 webhooks-2026-10-07
"""
# The SDKs add these by themselves when they sign in with a token.
_SIGN_IN_BETAS = ("oauth-2025-04-20", "oidc-federation-2026-04-01")
_KNOWN_BETAS = frozenset((*_LISTED.split(), *_SIGN_IN_BETAS))


def betas_of(headers: Headers) -> set[str]:
    return {name.strip() for name in ",".join(headers.getlist("anthropic-beta")).split(",")}


def check(headers: Headers, group: str) -> None:
    version, workspace_id = headers.get("anthropic-version"), headers.get("anthropic-workspace-id")
    betas, accepted = betas_of(headers), _GROUP_BETAS.get(group, (MANAGED_AGENTS,))
    if accepted and betas.isdisjoint(accepted):
        hint = f"this route needs the header anthropic-beta: {accepted[0]}"
        raise ApiError("not found", status=404, hint=hint)
    if len(betas.intersection(accepted)) > 1:
        raise ApiError(
            f"anthropic-beta: {' and '.join(accepted)} cannot be combined",
            hint="SDKs add the first by themselves, so leave `betas` out of this call",
        )
    if unknown := sorted(name for name in betas if name and not _beta_exists(name)):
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


def _beta_exists(name: str) -> bool:
    """Betas ship faster than emulators, so one dated between the list and today passes too."""
    if name in _KNOWN_BETAS:
        return True
    dated = re.fullmatch(r"[\w-]+-(\d{4}-\d\d-\d\d)", name)
    today = format_time(int(wall_seconds() * SECOND))[:10]
    return dated is not None and _LISTED_ON < dated[1] <= today


def account_headers(world: World, headers: Headers) -> dict[str, str]:
    # Any key is accepted, so it belongs to whichever workspace the client says it does.
    workspace_id = headers.get("anthropic-workspace-id", world.account.workspace_id)
    return {
        "anthropic-organization-id": world.account.organization_id,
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
