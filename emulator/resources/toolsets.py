"""An agent's tools and MCP servers: their rules, and the resolved form that responses show."""

from collections import Counter
from collections.abc import Iterable, Iterator

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources import hosts
from emulator.schema.tools import (
    BUILT_IN_TOOLS,
    BUILT_IN_TOOLSET,
    BuiltInToolset,
    CustomTool,
    McpServer,
    McpToolset,
    ToolConfig,
    Tools,
    UrlSources,
    WebFetchConfig,
    WebToolConfig,
)

MAX_TOOLS = 256


def invalid_configuration(problem: str, hint: str = "") -> ApiError:
    return ApiError(f"Agent has invalid configuration: {problem}", hint=hint)


def duplicates(names: Iterable[str], what: str) -> Iterator[ApiError]:
    repeated = (name for name, count in Counter(names).items() if count > 1)
    return (invalid_configuration(f"duplicate {what} {quoted(name)}") for name in repeated)


def check_distinct(names: Iterable[str], what: str) -> None:
    for refusal in duplicates(names, what):
        raise refusal


def resolve_tools(tools: Tools) -> list[Json]:
    custom = [tool.name for tool in tools if isinstance(tool, CustomTool)]
    check_distinct(custom, "custom tool name")
    check_distinct((t.type for t in tools if isinstance(t, BuiltInToolset)), "toolset")
    servers = (tool.mcp_server_name for tool in tools if isinstance(tool, McpToolset))
    check_distinct(servers, "entry for server")
    count = len(custom) + sum(
        len(BUILT_IN_TOOLS) if isinstance(tool, BuiltInToolset) else len(tool.configs or ())
        for tool in tools
        if not isinstance(tool, CustomTool)
    )
    if count > MAX_TOOLS:
        raise invalid_configuration(f"{count} tools exceed the maximum of {MAX_TOOLS}")
    return [
        tool.dump() if isinstance(tool, CustomTool) else _toolset(tool, f"tools.{i}", custom)
        for i, tool in enumerate(tools)
    ]


def resolve_servers(servers: list[McpServer]) -> list[Json]:
    check_distinct((server.name for server in servers), "MCP server name")
    for index, server in enumerate(servers):
        if not hosts.host_of(server.url):
            raise ApiError(f"mcp_servers.{index}.url: must be an http or https URL")
    return [server.dump() for server in servers]


def check_servers_match_toolsets(agent: Json) -> None:
    declared = [server["name"] for server in agent["mcp_servers"]]
    used = [tool["mcp_server_name"] for tool in agent["tools"] if tool["type"] == "mcp_toolset"]
    for name in used:
        if name not in declared:
            raise invalid_configuration(
                f"mcp_toolset references server {quoted(name)} which is not defined in mcp_servers"
            )
    if unused := [name for name in declared if name not in used]:
        raise invalid_configuration(
            f"mcp_servers [{' '.join(unused)}] declared but no mcp_toolset in tools references them"
        )


def check_no_reserved_tools(agent: Json) -> None:
    for tool in agent["tools"]:
        if tool["type"] == "custom" and tool["name"].startswith("ant__"):
            name = quoted(tool["name"])
            raise invalid_configuration(f'custom tool name {name} uses the reserved prefix "ant__"')


def _toolset(toolset: BuiltInToolset | McpToolset, path: str, custom: list[str]) -> Json:
    built_in = toolset.type == BUILT_IN_TOOLSET
    default = {
        "enabled": True,
        "permission_policy": {"type": "always_allow" if built_in else "always_ask"},
        **(toolset.default_config or ToolConfig()).dump(),
    }
    check_distinct((config.name for config in toolset.configs or ()), "tool configuration")
    configs = []
    for index, config in enumerate(toolset.configs or ()):
        resolved, place = default | config.dump(), f"{path}.{toolset.type}.configs.{index}"
        if built_in and resolved.setdefault("type", config.name) != config.name:
            raise ApiError(f"{place}.type: must be {quoted(config.name)}, like the name")
        if isinstance(config, WebToolConfig):
            _check_domains(config, place)
        if isinstance(config, WebFetchConfig):
            sources = config.url_sources
            resolved["url_sources"] = sources and _url_sources(sources, place, custom)
        configs.append(resolved)
    return toolset.dump() | {"configs": configs, "default_config": default}


def _check_domains(config: WebToolConfig, path: str) -> None:
    if config.allowed_domains is not None and config.blocked_domains is not None:
        raise ApiError(f"{path}: Only one of allowed_domains or blocked_domains may be set.")
    key = "blocked_domains" if config.allowed_domains is None else "allowed_domains"
    domains: list[str] | None = getattr(config, key)
    if domains == []:
        raise ApiError(
            f"{path}.{key}: Empty list of domains is ambiguous. "
            "Provide at least one domain or null."
        )
    check_distinct((domain.lower() for domain in domains or ()), "domain")
    for index, domain in enumerate(domains or ()):
        host, _, suffix = domain.partition("/")
        if not hosts.is_public_domain(host) or (suffix and isinstance(config, WebFetchConfig)):
            raise ApiError(
                f"{path}.{key}.{index}: {quoted(domain)} is not a plain public host name"
            )


def _url_sources(sources: UrlSources, path: str, custom: list[str]) -> Json:
    resolved = sources.model_dump()
    allowed = {"client_tool_results": custom, "server_tool_results": ["web_search", "web_fetch"]}
    for key, names in allowed.items():
        listed = [tool["name"] for tool in (resolved[key] or {}).get("tools", ())]
        check_distinct(listed, "tool reference")
        for name in listed:
            if name not in names:
                raise ApiError(f"{path}.url_sources.{key}: {quoted(name)} is not such a tool")
    return resolved
