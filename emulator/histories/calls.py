"""Tool calls as steps, and the configuration under which they get the recorded permissions."""

import json
from collections.abc import Iterable

from emulator.base.errors import ApiError, ScenarioError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.histories.events import CALLS, Event
from emulator.histories.notes import Notes, fitted, objection, stated
from emulator.scenario.steps import ToolCall
from emulator.scenario.templates import escape
from emulator.schema.agents import AgentUpdate
from emulator.schema.content import ToolResult
from emulator.schema.parsing import parse
from emulator.schema.tools import BUILT_IN_TOOLS, BUILT_IN_TOOLSET

MAX_RESULT_CHARACTERS = 4000

_BUILT_IN, _MCP, _CUSTOM = CALLS
_POLICIES = {"allow": "always_allow", "ask": "always_ask"}
_DISABLED = "disabled"

_Tool = tuple[str, str, str]
"""The type of its calls, its server and its name."""


def can_be_scripted(call: Event) -> bool:
    return call.type != _BUILT_IN or call.name in BUILT_IN_TOOLS


class Tools:
    """One agent's tools, as far as the calls of all its threads show them."""

    def __init__(self, events: Iterable[Event]) -> None:
        calls: dict[_Tool, list[Event]] = {}
        for event in events:
            if event.type in CALLS and can_be_scripted(event):
                calls.setdefault(_tool(event), []).append(event)
        self._policies = {tool: _policy(its_calls) for tool, its_calls in calls.items()}
        for tool, policy in self._policies.items():
            _check(calls[tool][0], policy)

    def step(self, call: Event, result: Event | None, notes: Notes) -> Json:
        step = fitted(ToolCall, _names(call), stated(input=escape(call.input)), call, notes)
        if self._policies[_tool(call)] == "auto" and call.evaluated_permission != "allow":
            step["expect"] = call.evaluated_permission
        if result and call.type != _CUSTOM and call.evaluated_permission != "deny":
            step["result"] = escape(_content(call, result, notes))
            if result.is_error:
                step["is_error"] = True
        return step

    def config(self) -> Json:
        return _config(self._policies)


def _check(call: Event, policy: str) -> None:
    """Refuse a tool that no agent could have, at its first call."""
    problem = objection(ToolCall, _names(call))
    try:
        parse(AgentUpdate, _config({_tool(call): policy}))
    except ApiError as error:
        problem = problem or str(error).rpartition(": ")[2]
    if problem:
        raise ScenarioError.at(
            call.where, f"no agent can have the tool {quoted(call.name)}: {problem}"
        )


def _names(call: Event) -> Json:
    return {"name": call.name} | ({"server": call.mcp_server_name} if call.type == _MCP else {})


def _config(policies: dict[_Tool, str]) -> Json:
    """Empty where the default, the plain built-in toolset, will do."""

    def of(kind: str, server: str = "") -> dict[str, str]:
        return {tool[2]: p for tool, p in policies.items() if tool[:2] == (kind, server)}

    tools: list[Json] = []
    servers = list(dict.fromkeys(server for _, server, _ in policies if server))
    if built_in := of(_BUILT_IN):
        tools.append({"type": BUILT_IN_TOOLSET, **_configs(built_in, "always_allow")})
    for server in servers:
        configs = _configs(of(_MCP, server), "always_ask")
        tools.append({"type": "mcp_toolset", "mcp_server_name": server, **configs})
    for name, policy in of(_CUSTOM).items():
        custom = {"name": name, "description": name, "input_schema": {"type": "object"}}
        setting = {} if policy == "always_allow" else _setting(policy)
        tools.append({"type": "custom", **custom, **setting})
    config: Json = {} if tools in ([], [{"type": BUILT_IN_TOOLSET}]) else {"tools": tools}
    if servers:
        url = "https://example.com/mcp"
        config["mcp_servers"] = [{"type": "url", "name": name, "url": url} for name in servers]
    return config


def _tool(call: Event) -> _Tool:
    return call.type, call.mcp_server_name if call.type == _MCP else "", call.name


def _policy(calls: list[Event]) -> str:
    permission, *others = {call.evaluated_permission for call in calls}
    if others or any(call.evaluation.type == "auto" for call in calls):
        return "auto"
    return _POLICIES.get(permission, "auto" if calls[0].type == _CUSTOM else _DISABLED)


def _setting(policy: str) -> Json:
    return {"enabled": False} if policy == _DISABLED else {"permission_policy": {"type": policy}}


def _configs(policies: dict[str, str], default: str) -> Json:
    configs = [{"name": name, **_setting(p)} for name, p in policies.items() if p != default]
    return {"configs": configs} if configs else {}


def _content(call: Event, result: Event, notes: Notes) -> str | list[Json]:
    blocks, text, subject = result.blocks, result.text, f"a result of {quoted(call.name)}"
    if [block.type for block in result.content] != ["text"]:
        if len(json.dumps(blocks)) <= MAX_RESULT_CHARACTERS and _are_valid(blocks):
            return blocks
        if any(block.type != "text" for block in result.content):
            notes.add(result, f"kept only the text blocks of {subject}")
    if len(text) > MAX_RESULT_CHARACTERS:
        notes.add(result, f"cut {subject} to {MAX_RESULT_CHARACTERS} characters")
    return text[:MAX_RESULT_CHARACTERS]


def _are_valid(blocks: list[Json]) -> bool:
    try:
        parse(ToolResult, {"content": blocks})
    except ApiError:
        return False
    return True
