"""Agents for entries that leave it to the client to create them, made from what the scripts do."""

from dataclasses import replace

from emulator.base.ids import derive_id
from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.scenario.model import ANY_AGENT, Entry, Scenario
from emulator.scenario.nodes import from_data
from emulator.scenario.steps import ToolCall
from emulator.schema.tools import BUILT_IN_TOOLS, BUILT_IN_TOOLSET
from emulator.world.scenarios.declared import declare
from emulator.world.scenarios.library import LoadedScenario

METADATA = {"made_by": "inspector"}
_NAME_FOR_ANY = "assistant"


def name_of(scenario: Scenario, key: str) -> str:
    is_nameless = key == ANY_AGENT and not scenario.document.agents[key].is_declared
    return _NAME_FOR_ANY if is_nameless else scenario.agent_name(key)


def agent_id_for(account: Account, loaded: LoadedScenario, key: str) -> str:
    """The entry's own agent if it declares one, or else one that is made anew with its team."""
    scenario = loaded.scenario
    entries = scenario.document.agents
    if entries[key].is_declared:
        return entries[key].id or derive_id("agent", key)
    completed = {each: _completed(scenario, each, is_lead=each == key) for each in entries}
    document = scenario.document.model_copy(update={"agents": completed})
    for record in declare(replace(scenario, document=document), account).records.values():
        if isinstance(record, Agent) and record.versions[0]["metadata"] == METADATA:
            account.agents.put(record)
    return str(completed[key].id)


def _completed(scenario: Scenario, key: str, *, is_lead: bool) -> Entry:
    entries = scenario.document.agents
    entry = entries[key]
    if entry.is_declared or (key in (SELF, ANY_AGENT) and not is_lead):
        return entry
    config = {"name": name_of(scenario, key), "metadata": METADATA, **_tools(entry.calls())}
    others = [each for each in entries if each not in (key, ANY_AGENT)]
    if is_lead and entry.outside and others:  # It has no script that says whom it needs.
        config["multiagent"] = {"type": "coordinator", "agents": others}
    agent_id = derive_id("agent", f"inspector/{scenario.name}/{key}")
    return entry.model_copy(update={"id": agent_id, "config": from_data(config, "<inspector>")})


def _tools(calls: list[ToolCall]) -> Json:
    """A tool asks for approval if a script expects it to, or has a branch for being denied."""
    configs: dict[tuple[str | None, str], Json] = {}
    for call in calls:
        config = configs.setdefault((call.server, call.name), {"name": call.name})
        if call.expect == "deny":
            config["permission_policy"] = {"type": "auto"}
        elif call.expect == "ask" or call.if_denied is not None:
            config.setdefault("permission_policy", {"type": "always_ask"})

    def of(server: str | None) -> list[Json]:
        return [config for (owner, _), config in configs.items() if owner == server]

    servers = list(dict.fromkeys(server for server, _ in configs if server))
    custom = {"type": "custom", "description": "From a script.", "input_schema": {"type": "object"}}
    mcp = {"type": "mcp_toolset", "default_config": {"permission_policy": {"type": "always_allow"}}}
    built_in = [each for each in of(None) if each["name"] in BUILT_IN_TOOLS]
    return {
        "mcp_servers": [
            {"type": "url", "name": name, "url": f"https://mcp.example.com/{index}"}
            for index, name in enumerate(servers)
        ],
        "tools": [
            {"type": BUILT_IN_TOOLSET, "configs": built_in},
            *(mcp | {"mcp_server_name": name, "configs": of(name)} for name in servers),
            *(custom | each for each in of(None) if each not in built_in),
        ],
    }
