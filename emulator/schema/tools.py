"""An agent's tools and MCP servers."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from emulator.base.wire import Json
from emulator.schema.common import BY_TYPE, AnyObject, Params, Text, string_means

BUILT_IN_TOOLSET = "agent_toolset_20260401"
BUILT_IN_TOOLS = ("bash", "edit", "read", "write", "glob", "grep", "web_fetch", "web_search")


class PermissionPolicy(Params):
    type: Literal["always_allow", "always_ask", "auto"]


class ToolConfig(Params):
    enabled: bool | None = None
    permission_policy: PermissionPolicy | None = None


class SandboxToolConfig(ToolConfig):
    name: Literal["bash", "edit", "read", "write", "glob", "grep"]
    type: str | None = None


class WebToolConfig(ToolConfig):
    type: str | None = None
    allowed_domains: Annotated[list[str], Field(max_length=64)] | None = None
    blocked_domains: Annotated[list[str], Field(max_length=64)] | None = None


class ToolReference(Params):
    type: Literal["tool_reference"]
    name: Text


class AllOrNone(Params):
    type: Literal["all", "none"]


class OnlyOrExcept(Params):
    type: Literal["only", "except"]
    tools: Annotated[list[ToolReference], Field(min_length=1, max_length=128)]


ToolFilter = Annotated[AllOrNone | OnlyOrExcept, BY_TYPE, string_means("type")]


class UrlSources(Params):
    client_tool_results: ToolFilter | None = None
    server_tool_results: ToolFilter | None = None
    user_input: Annotated[AllOrNone, string_means("type")] | None = None


class WebFetchConfig(WebToolConfig):
    name: Literal["web_fetch"]
    max_content_tokens: Annotated[int, Field(ge=1)] | None = None
    url_sources: UrlSources | None = None


class UserLocation(Params):
    type: Literal["approximate"]
    city: str | None = None
    country: Annotated[str, Field(pattern="^[A-Z]{2}$")] | None = None
    region: str | None = None
    timezone: str | None = None


class WebSearchConfig(WebToolConfig):
    name: Literal["web_search"]
    user_location: UserLocation | None = None


BuiltInConfig = Annotated[
    SandboxToolConfig | WebFetchConfig | WebSearchConfig, Field(discriminator="name")
]


class BuiltInToolset(Params):
    type: Literal["agent_toolset_20260401"]
    configs: list[BuiltInConfig] | None = None
    default_config: ToolConfig | None = None


ServerName = Annotated[Text, Field(max_length=255)]
ToolName = Annotated[Text, Field(max_length=128)]


class McpToolConfig(ToolConfig):
    name: ToolName


class McpToolset(Params):
    type: Literal["mcp_toolset"]
    mcp_server_name: ServerName
    configs: list[McpToolConfig] | None = None
    default_config: ToolConfig | None = None


def _custom_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("may hold only letters, digits, underscores and hyphens")
    if name.startswith("mcp__"):
        raise ValueError(f'custom tool name "{name}" uses reserved MCP tool prefix')
    return name


def _object_schema(schema: Json) -> Json:
    required = schema.get("required") or []
    if schema.get("type", "object") != "object":
        raise ValueError('type must be "object"')
    if not isinstance(schema.get("properties"), dict | None):
        raise ValueError("properties must be an object")
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        raise ValueError("required must be an array of strings")
    return {**schema, "type": "object"}


class CustomTool(Params):
    type: Literal["custom"]
    name: Annotated[ToolName, AfterValidator(_custom_name)]
    description: Text
    input_schema: Annotated[AnyObject, AfterValidator(_object_schema)]
    permission_policy: PermissionPolicy | None = None


class McpServer(Params):
    type: Literal["url"]
    name: ServerName
    url: Annotated[Text, Field(max_length=2048)]


Tools = list[Annotated[BuiltInToolset | McpToolset | CustomTool, BY_TYPE]]
McpServers = Annotated[list[McpServer], Field(max_length=20)]
