"""A new session: the scenario that it follows, its agent, its environment and its sandbox."""

from functools import partial

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.state import Session
from emulator.resources.collection import patched_metadata
from emulator.resources.environments import Environment
from emulator.resources.session_options import check_options
from emulator.schema import multiagent
from emulator.schema.sessions import SessionCreate
from emulator.world.library import Loaded, nothing_loaded
from emulator.world.sandbox import Sandbox
from emulator.world.sessions import SessionRecord
from emulator.world.world import World


def create_session(world: World, params: SessionCreate) -> SessionRecord:
    loaded = choose_scenario(world, params)
    find_agent = partial(loaded.declared.find, world.agents)
    stored = find_agent(params.agent.id)
    assert stored is not None
    agent = stored.for_session(params.agent, find_agent)
    environment = loaded.declared.find(world.environments, params.environment_id)
    if environment is None:
        text = str(world.environments.not_found(params.environment_id))
        raise ApiError(text, status=404, hint=_existing(world, [e.id for e in world.environments]))
    return start_session(world, params, loaded, agent, environment)


def start_session(
    world: World, params: SessionCreate, loaded: Loaded, agent: Json, environment: Environment
) -> SessionRecord:
    metadata = patched_metadata({}, params.metadata)
    environment.check_admits(multiagent.team(agent))
    check_options(agent, params)

    settings = world.settings(loaded)
    birth = world.sessions.birth(world.ids.new_seeded("sesn", settings.seed))
    session = Session(birth["id"], agent, loaded.scenario, settings, world.runtime)
    session.self_hosted = environment.is_self_hosted
    session.async_tools = params.async_tools.type == "enabled"
    session.budget = params.budget.dump() if params.budget else None
    sandbox = Sandbox(world.storage, session, environment.id)
    resources = sandbox.prepare(params)
    record = SessionRecord(
        **birth,
        session=session,
        loaded=loaded,
        sandbox=sandbox,
        environment_id=environment.id,
        title=params.title,
        metadata=metadata,
    )
    record.send(params.initial_events or ())
    record.status_lag.catch_up(session)  # It never was idle.
    sandbox.attach(resources)
    session.on_failure = lambda: world.sessions.archive(record)
    return world.sessions.add(record)


def choose_scenario(world: World, params: SessionCreate) -> Loaded:
    agent_id, name = params.agent.id, (params.metadata or {}).get("scenario")
    stored = world.agents.find(agent_id)
    if stored is None:
        ids = [f"{each.id} ({quoted(each.versions[-1]['name'])})" for each in world.agents]
        raise ApiError(f"agent {agent_id} not found", status=404, hint=_existing(world, ids))
    if not world.library.loaded:
        return nothing_loaded()
    named = None if name is None else world.library.named(name, status=400)
    if named:
        stored = named.declared.find(world.agents, agent_id) or stored
    return world.library.choose(stored.versions[-1]["name"], named)


def _existing(world: World, ids: list[str]) -> str:
    if ids:
        return f"this world has the ids {', '.join(ids[-10:])}"
    loaded = (
        "declare its id in a scenario" if world.library.loaded else "load a scenario with its id"
    )
    return f"this world has none; create it, or {loaded}"
