"""The routes by the SDK's method names, for the layers that cannot import the routes."""

_METHODS = {
    "agents": "archive create list retrieve update",
    "agents.versions": "list",
    "deployment_runs": "list retrieve",
    "deployments": "archive create list pause retrieve run unpause update",
    "dreams": "archive cancel create list retrieve",
    "environments": "archive create delete list retrieve update",
    "environments.work": "ack heartbeat list poll retrieve stats stop update",
    "files": "delete download list retrieve_metadata upload",
    "memory_stores": "archive create delete list retrieve update",
    "memory_stores.memories": "create delete list retrieve update",
    "memory_stores.memory_versions": "list redact retrieve",
    "messages": "create",
    "models": "list retrieve",
    "sessions": "archive create delete list retrieve update",
    "sessions.events": "list send stream",
    "sessions.resources": "add delete list retrieve update",
    "sessions.threads": "archive list retrieve",
    "sessions.threads.events": "list stream",
    "skills": "create delete list retrieve",
    "skills.versions": "create delete download list retrieve",
    "vaults": "archive create delete list retrieve update",
    "vaults.credentials": "archive create delete list mcp_oauth_validate retrieve update",
}

ROUTE_NAMES = tuple(
    f"{resource}.{method}" for resource, methods in _METHODS.items() for method in methods.split()
)
