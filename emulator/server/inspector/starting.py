"""What the page can start, and the agent, environment and resources that fit a scenario."""

from functools import lru_cache

from emulator.base.errors import ApiError
from emulator.base.ids import derive_id
from emulator.base.text import quoted, suggest
from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.resources.environments import Environment
from emulator.scenario.model import Entry, Scenario
from emulator.scenario.nodes import scalars
from emulator.scenario.steps import Report
from emulator.schema.environments import EnvironmentCreate
from emulator.schema.parsing import parse
from emulator.server.inspector import stand_ins
from emulator.world.scenarios.library import LoadedScenario, nothing_loaded
from emulator.world.world import World

_ENVIRONMENT_NAME = "inspector"


def scenarios(world: World) -> list[Json]:
    """One that scripts only side calls has nothing to start."""
    with_agents = [each for each in world.library.scenarios.values() if each.document.agents]
    return [_offer(scenario) for scenario in with_agents or [nothing_loaded().scenario]]


def clients_agents(world: World) -> list[Json]:
    """The newest of each name. Those that scenarios declare are offered as their entries."""
    declared = set().union(*map(_declared_ids, world.library.scenarios.values()))
    newest = {
        agent.versions[-1]["name"]: agent.id
        for agent in world.account.agents
        if agent.archived_at is None
        and agent.id not in declared
        and agent.versions[0]["metadata"] != stand_ins.METADATA
    }
    return [{"id": agent_id, "name": name} for name, agent_id in newest.items()]


def session_params(world: World, name: str, key: str, agent_id: str | None) -> Json:
    """The body with which the page creates the session. What it names is made if need be."""
    library = world.library
    loaded = library.named(name) if library.has_agents else nothing_loaded()
    document = loaded.scenario.document
    if agent_id is None and key not in document.agents:
        raise ApiError(status=404, hint=f"no entry {quoted(key)}; {suggest(key, document.agents)}")
    if agent_id is None and not document.agents[key].is_declared:
        agent_id = library.projects.agent_ids.get(key)
    files = [
        {"type": "file", "file_id": each.id, "mount_path": each.filename or each.id}
        for each in document.files
    ]
    stores = [{"type": "memory_store", "memory_store_id": s.id} for s in document.memory_stores]
    return {
        "agent": agent_id or stand_ins.agent_id_for(world.account, loaded, key),
        "environment_id": _environment(world, loaded).id,
        "metadata": {"scenario": name} if library.has_agents else {},
        "resources": files + stores,
        "vault_ids": [each.id for each in document.vaults],
    }


@lru_cache(maxsize=1024)
def _offer(scenario: Scenario) -> Json:
    document = scenario.document
    entries = document.agents
    leads = [key for key in entries if _can_lead(key, entries)] or list(entries)
    return {
        "description": document.description,
        "entries": list(entries),
        "faults": len(document.faults),
        "leads": [{"key": key, "name": stand_ins.name_of(scenario, key)} for key in leads],
        "name": scenario.name,
        "outside": [key for key, entry in entries.items() if entry.outside],
    }


@lru_cache(maxsize=1024)
def _declared_ids(scenario: Scenario) -> set[str]:
    entries = scenario.document.agents.items()
    return {entry.id or derive_id("agent", key) for key, entry in entries}


def _can_lead(key: str, entries: dict[str, Entry]) -> bool:
    """One that reports cannot. Nor is a member of a team meant to, unless clients know its id."""
    entry = entries[key]
    if key == SELF or any(isinstance(step, Report) for step in entry.steps):
        return False
    others = (each for each in entries.values() if each is not entry)
    return entry.id is not None or not any(key in _members(each) for each in others)


def _members(entry: Entry) -> set[str | None]:
    roster = entry.config.get("multiagent") if entry.config else None
    assigned = {name for task in entry.assignments() for name in (task.agent, task.alias)}
    return assigned | set(map(str, scalars(roster) if roster else ()))


def _environment(world: World, loaded: LoadedScenario) -> Environment:
    environments = world.account.environments
    declared = [
        loaded.declared.find(environments, each.id)
        for each in loaded.scenario.document.environments
    ]
    made = [each for each in environments if each.fields["name"] == _ENVIRONMENT_NAME]
    usable = (each for each in [*declared, *made] if each and each.archived_at is None)
    return next(usable, None) or environments.create(
        parse(EnvironmentCreate, {"name": _ENVIRONMENT_NAME})
    )
