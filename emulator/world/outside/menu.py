"""What an agent can do, for a person who plays it."""

from collections.abc import Iterator

from emulator.base.wire import Json
from emulator.engine.state import ThreadKind
from emulator.scenario.improvising.abilities import roster_roles, toolset_calls
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError
from emulator.world.outside.turns import OutsideTurn


def menu(turn: OutsideTurn) -> Json:
    thread = turn.thread
    children = thread.session.children if thread.is_primary else []
    names = (child.name for child in children if child.kind is ThreadKind.SUBAGENT)
    return {
        "agent": thread.agent,
        "roster": roster_roles(thread.agent) if thread.is_primary else [],
        "threads": list(dict.fromkeys(names)),
        "tools": list(_tools(thread.agent)),
    }


def _tools(agent: Json) -> Iterator[Json]:
    for tool in agent["tools"]:
        if tool["type"] == "custom":
            yield {
                "description": tool["description"],
                "input_schema": tool["input_schema"],
                "kind": "custom",
                "name": tool["name"],
                "sample_input": _sample_input(tool["input_schema"]),
                "server": None,
            }
            continue
        for call in toolset_calls(tool):
            yield {
                "description": None,
                "input_schema": None,
                "kind": "mcp" if call.server else "built_in",
                "name": call.name,
                "sample_input": call.input,
                "server": call.server,
            }


def _sample_input(schema: Json) -> object:
    from emulator.scenario.improvising.samples import sample  # Slow to import.

    try:
        return sample(schema)
    except UnsatisfiableError:
        return None
