"""The sessions of a world: creating, updating and ending them."""

from collections import deque
from functools import partial
from operator import attrgetter

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json
from emulator.engine import routing, stopping
from emulator.engine.choices import Choices
from emulator.engine.features.advisor import Advisor
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.patience import Patience
from emulator.engine.features.workflows import Workflows
from emulator.engine.state import Runtime, Session
from emulator.resources import definitions, rosters
from emulator.resources.account import Account
from emulator.resources.collection import Collection, patched_metadata
from emulator.resources.environments import Environment
from emulator.resources.session_options import check_options
from emulator.scenario.scripted import ScriptedCast
from emulator.schema import multiagent
from emulator.schema.agents import AgentOverrides
from emulator.schema.sessions import SessionCreate, SessionListQuery, SessionUpdate
from emulator.world import policies
from emulator.world.faults import FaultPolicy, Faults
from emulator.world.scenarios.library import Library, Loaded
from emulator.world.sessions.records import SessionRecord
from emulator.world.sessions.sandbox import Sandbox

_DELETED_KEPT = 20


class Sessions(Collection[SessionRecord]):
    noun, prefix, kind = "session", "sesn", "session"
    two_way = True

    def __init__(
        self, account: Account, library: Library, faults: Faults, runtime: Runtime
    ) -> None:
        super().__init__(account.clock, account.ids, account.listeners)
        self.runtime = runtime
        self._account, self._library, self._faults = account, library, faults
        self._deleted: deque[SessionRecord] = deque(maxlen=_DELETED_KEPT)

    def played(self, id_or_scenario: str | None = None) -> list[SessionRecord]:
        """For a test to inspect: the sessions, even those that the client has cleaned up."""
        wanted = id_or_scenario and canonical(id_or_scenario)
        records = (r for r in [*self._deleted, *self] if wanted in (None, r.id, r.scenario.name))
        return sorted(records, key=attrgetter("created_at"))

    def choices_for(self, loaded: Loaded) -> Choices:
        faults = FaultPolicy(self._faults, loaded.scenario)
        return policies.choices_for(self._library.settings(loaded), faults)

    def create(self, params: SessionCreate) -> SessionRecord:
        loaded, environments = self.scenario_for(params), self._account.environments
        find_agent = partial(loaded.declared.find, self._account.agents)
        stored = find_agent(params.agent.id)
        assert stored is not None
        agent = stored.for_session(params.agent, find_agent)
        environment = loaded.declared.find(environments, params.environment_id)
        if environment is None:
            text = str(environments.not_found(params.environment_id))
            raise ApiError(text, status=404, hint=self._existing([e.id for e in environments]))
        return self.start(params, loaded, agent, environment)

    def scenario_for(self, params: SessionCreate) -> Loaded:
        agents, library = self._account.agents, self._library
        agent_id, name = params.agent.id, (params.metadata or {}).get("scenario")
        if (stored := agents.find(agent_id)) is None:
            ids = [f"{each.id} ({quoted(each.versions[-1]['name'])})" for each in agents]
            raise ApiError(f"agent {agent_id} not found", status=404, hint=self._existing(ids))
        if not library.loaded:
            return library.preferred
        named = None if name is None else library.named(name, status=400)
        if named:
            stored = named.declared.find(agents, agent_id) or stored
        return library.choose(stored.versions[-1]["name"], named)

    def start(
        self, params: SessionCreate, loaded: Loaded, agent: Json, environment: Environment
    ) -> SessionRecord:
        metadata = patched_metadata({}, params.metadata)
        environment.check_admits(multiagent.team(agent))
        check_options(agent, params)
        settings = self._library.settings(loaded)
        birth = self.birth(self.ids.new_seeded("sesn", settings.seed))
        cast = ScriptedCast(loaded.scenario, agent["name"], self._library.taken_turns)
        budget = partial(Budget, limit=params.budget.dump() if params.budget else None)
        session = Session(
            birth["id"],
            agent,
            player=cast.primary,
            cast=cast,
            choices=self.choices_for(loaded),
            runtime=self.runtime,
            features=(Patience, budget, Outcomes, Workflows, Advisor),
            self_hosted=environment.is_self_hosted,
            async_tools=params.async_tools.type == "enabled",
            on_failure=lambda: self.archive(record),
        )
        session.holds.follow(self.runtime.holds, loaded.holds)
        sandbox = Sandbox(self._account, session, environment.id)
        resources = sandbox.prepare(params)
        record: SessionRecord = SessionRecord(
            **birth,
            session=session,
            scenario=loaded.scenario,
            settings=settings,
            sandbox=sandbox,
            environment_id=environment.id,
            title=params.title,
            metadata=metadata,
        )
        record.send(params.initial_events or ())
        record.status_lag.catch_up(session)  # It never was idle.
        sandbox.attach(resources)
        return self.add(record)

    def update(self, record: SessionRecord, params: SessionUpdate) -> SessionRecord:
        self.check_modifiable(record)
        session = record.session
        if params.sent("vault_ids"):
            raise ApiError("Updating vault_ids is not yet supported.")
        budget = session.feature(Budget).limit
        if params.sent("budget"):
            budget = params.budget.dump() if params.budget else None
            session.feature(Budget).check_change(budget)
        agent = session.agent
        if params.agent and params.agent.model_fields_set:
            session.feature(Workflows).check_none_is_open("the session's agent cannot be updated")
            if session.status != "idle":
                raise ApiError("Cannot update the agent of a session while it is running.")
            sent = {key: getattr(params.agent, key) for key in params.agent.model_fields_set}
            agent = definitions.replaced(agent, AgentOverrides.model_construct(**sent))
            agent = rosters.with_copies_updated(agent)
        title = params.title if params.sent("title") else record.title
        metadata = patched_metadata(record.metadata, params.metadata)

        before = record.view()
        after = {"agent": agent, "budget": budget, "title": title, "metadata": metadata}
        if changed := {key: value for key, value in after.items() if value != before[key]}:
            session.replace_agent(agent)
            record.title, record.metadata = title, metadata
            shown = {key: value for key, value in changed.items() if value != {}}
            event = routing.publish(session.primary, {"type": "session.updated", **shown})
            record.updated_at = event.position
            session.feature(Budget).change(budget)
        return record

    def archive(self, record: SessionRecord) -> SessionRecord:
        stopping.archive_session(record.session, record.status_lag.read(record.session))
        return super().archive(record)

    def delete(self, record: SessionRecord) -> None:
        stopping.delete_session(record.session, record.status_lag.read(record.session))
        record.sandbox.delete_files()
        self.remove(record)
        self._deleted.append(record)

    def filtered_page(self, query: SessionListQuery) -> Json:
        def keep(record: SessionRecord) -> bool:
            agent, status = record.session.agent, record.session.status
            return (
                query.agent_id in (None, agent["id"])
                and (query.agent_id is None or query.agent_version in (None, agent["version"]))
                and (not query.statuses or status in query.statuses)
                and (query.include_archived or status != "terminated")
                and query.deployment_id in (None, record.deployment_id)
                and (not query.memory_store_id or record.sandbox.has_store(query.memory_store_id))
            )

        return self.page(query, query.order, keep)

    def _existing(self, ids: list[str]) -> str:
        if ids:
            return f"this world has the ids {', '.join(ids[-10:])}"
        has_scenarios = bool(self._library.loaded)
        remedy = "declare its id in a scenario" if has_scenarios else "load a scenario with its id"
        return f"this world has none; create it, or {remedy}"
