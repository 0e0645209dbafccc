"""What an agent's configuration lets it do."""

from typing import NamedTuple

from emulator.base.text import canonical
from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.schema import multiagent

_SCRATCH_FILE = "/tmp/improvised.txt"

# A self-hosted worker really runs these. Those that cannot fail or change anything come first.
_BUILT_IN_INPUTS: dict[str, Json] = {
    "bash": {"command": "echo hello"},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "hello"},
    "web_search": {"query": "hello"},
    "web_fetch": {"url": "https://example.com/"},
    "write": {"file_path": _SCRATCH_FILE, "content": "hello"},
    "read": {"file_path": _SCRATCH_FILE},
    "edit": {"file_path": _SCRATCH_FILE, "old_string": "hello", "new_string": "Hello"},
}
_ANY_MCP_TOOL = "ping"
"""Only the server knows the tools that the configuration does not name."""


class HarmlessCall(NamedTuple):
    name: str
    server: str | None
    input: Json
    policy: str


def toolset_calls(toolset: Json) -> list[HarmlessCall]:
    """One for each tool that is enabled in a built-in or MCP toolset."""
    configs: Json = {config["name"]: config for config in toolset["configs"]}
    server = toolset.get("mcp_server_name")
    inputs = {name: {} for name in [*configs, _ANY_MCP_TOOL]} if server else _BUILT_IN_INPUTS
    return [
        HarmlessCall(name, server, arguments, config["permission_policy"]["type"])
        for name, arguments in inputs.items()
        if (config := configs.get(name) or toolset["default_config"])["enabled"]
    ]


def roster_roles(agent: Json) -> list[str]:
    """The names by which a coordinator delegates to the members of its roster."""
    members = multiagent.members_for(agent["multiagent"], "subagents")
    roles = (SELF if each["id"] == agent["id"] else canonical(each["name"]) for each in members)
    return list(dict.fromkeys(roles))
