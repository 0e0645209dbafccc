"""What kind a call is, and whether it may run. Both follow from the thread's agent."""

from dataclasses import dataclass
from typing import Literal

from emulator.base.errors import ScenarioError
from emulator.base.text import nearest, quoted, suggest
from emulator.base.wire import Json
from emulator.engine.players import Permission, ToolUse
from emulator.schema.tools import BUILT_IN_TOOLS, BUILT_IN_TOOLSET

ToolKind = Literal["built_in", "mcp", "custom"]

_FIXED: dict[str, Permission] = {"always_allow": "allow", "always_ask": "ask"}
_AUTO_REASONS = {"ask": {"reason_code": "indeterminate"}, "deny": {"reason_code": "high_risk"}}


@dataclass(frozen=True, slots=True)
class Ruling:
    kind: ToolKind
    permission: Permission
    evaluation: Json | None
    """Absent where the tool is disabled, since no policy was consulted."""


def evaluate(agent: Json, call: ToolUse) -> Ruling:
    kind, config = _declaration(agent, call)
    policy = _policy(config)
    if not config.get("enabled", True):
        ruling, cause = Ruling(kind, "deny", None), "it is disabled"
    elif policy == "auto":
        permission = call.expect or "allow"
        judgement = {"type": permission, **_AUTO_REASONS.get(permission, {})}
        return Ruling(kind, permission, {"type": "auto", "evaluated_permission": judgement})
    else:
        ruling, cause = Ruling(kind, _FIXED[policy], {"type": policy}), f"its policy is {policy}"
    if call.expect not in (None, ruling.permission):
        raise ScenarioError.at(
            call.where,
            f"expected {call.expect} for {quoted(call.name)}, but {quoted(agent['name'])} gets "
            f"{ruling.permission}: {cause}",
        )
    return ruling


def policy_of(agent: Json, call: ToolUse) -> str:
    return _policy(config_of(agent, call))


def is_available(agent: Json, call: ToolUse) -> bool:
    try:
        return bool(config_of(agent, call).get("enabled", True))
    except ScenarioError:
        return False


def config_of(agent: Json, call: ToolUse) -> Json:
    return _declaration(agent, call)[1]


def _policy(config: Json) -> str:
    return str(config.get("permission_policy", {"type": "always_allow"})["type"])


def _declaration(agent: Json, call: ToolUse) -> tuple[ToolKind, Json]:
    tools = agent["tools"]
    lacks = f"{quoted(agent['name'])} has no"
    if call.server:
        servers = {tool["mcp_server_name"]: tool for tool in tools if tool["type"] == "mcp_toolset"}
        if call.server in servers:
            return "mcp", _config(servers[call.server], call.name)
        advice = suggest(call.server, servers)
        raise ScenarioError.at(call.where, f"{lacks} MCP server {quoted(call.server)}; {advice}")

    custom = {tool["name"]: tool for tool in tools if tool["type"] == "custom"}
    toolset = next((tool for tool in tools if tool["type"] == BUILT_IN_TOOLSET), None)
    if call.name in custom:
        return "custom", custom[call.name]
    if call.name in BUILT_IN_TOOLS and toolset:
        return "built_in", _config(toolset, call.name)
    advice = suggest(call.name, [*custom, *(BUILT_IN_TOOLS if toolset else ())])
    if not nearest(call.name, [*custom, *BUILT_IN_TOOLS]):
        advice = f"a custom tool must be among its `tools`; {advice}"
    if call.name in BUILT_IN_TOOLS:
        advice = f"its tools lack {BUILT_IN_TOOLSET}"
    raise ScenarioError.at(call.where, f"{lacks} tool {quoted(call.name)}; {advice}")


def _config(toolset: Json, name: str) -> Json:
    own = (config for config in toolset["configs"] if config["name"] == name)
    return dict(next(own, toolset["default_config"]))
