"""Reading a stored `multiagent` block, whichever of its two types it has."""

from typing import Literal

from emulator.base.wire import Json

ADVISOR_NAME = "anthropic.advisor"

Use = Literal["subagents", "workflows"]
USES: tuple[Use, ...] = ("subagents", "workflows")


def is_enabled(roster: Json | None, use: Use) -> bool:
    if roster is None or roster["type"] == "coordinator":
        return roster is not None and use == "subagents"
    return bool(roster[use]["type"] == "enabled")


def allows_inline(roster: Json | None, use: Use) -> bool:
    return bool((roster or {}).get(use, {}).get("inline_agents") == {"type": "enabled"})


def members_for(roster: Json | None, use: Use) -> list[Json]:
    if roster is None or not is_enabled(roster, use):
        return []
    if roster["type"] == "coordinator":
        return [entry for entry in roster["agents"] if entry["type"] != "advisor"]
    return list(roster[use]["predefined_agents"])


def members(roster: Json | None) -> list[Json]:
    return [member for use in USES for member in members_for(roster, use)]


def team(agent: Json) -> list[Json]:
    """A session's agent, and then the members of its roster."""
    return [agent, *members(agent["multiagent"])]


def advisor_model(roster: Json | None) -> str | None:
    entries = [*(roster or {}).get("agents", ()), (roster or {}).get("advisor", {})]
    return next((e["model"] for e in entries if e.get("type") in ("advisor", "enabled")), None)
