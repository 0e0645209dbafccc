"""The sessions of a world: creating, updating and ending them."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakSet

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json, text_of
from emulator.engine import admission, routing, stopping
from emulator.engine.choices import Choices, Policy
from emulator.engine.features.advisor import Advisor
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.patience import Patience
from emulator.engine.features.workflows import Workflows
from emulator.engine.state import Runtime, Session
from emulator.resources import definitions, rosters
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.resources.collection import Collection, patched_metadata
from emulator.resources.environments import Environment
from emulator.resources.session_options import check_options
from emulator.scenario.match import SessionFacts
from emulator.scenario.model import Scenario
from emulator.schema import multiagent
from emulator.schema.agents import AgentOverrides
from emulator.schema.events import UserDefineOutcome, UserEvent, UserMessage
from emulator.schema.sessions import SessionCreate, SessionListQuery, SessionUpdate
from emulator.world import policies
from emulator.world.faults import FaultPolicy, Faults
from emulator.world.outside.agents import Outside
from emulator.world.scenarios import choosing
from emulator.world.scenarios.library import Library, Loaded
from emulator.world.sessions.cast import SessionCast
from emulator.world.sessions.records import SessionRecord
from emulator.world.sessions.sandbox import Sandbox

_DELETED_KEPT = 20


class _Creation(NamedTuple):
    params: SessionCreate
    facts: SessionFacts
    agent: Json


class Sessions(Collection[SessionRecord]):
    noun, prefix, kind = "session", "sesn", "session"
    two_way = True

    def __init__(
        self, account: Account, library: Library, outside: Outside, faults: Faults, runtime: Runtime
    ) -> None:
        super().__init__(account.clock, account.ids, account.listeners)
        self.runtime = runtime
        self._account, self._library, self._faults = account, library, faults
        self._outside = outside
        self._deleted: deque[SessionRecord] = deque(maxlen=_DELETED_KEPT)
        self.first_policies: list[Policy] = []
        """Asked before the faults and the settings."""
        self.orphans: set[str] = set()
        """Those whose id no client knows, since exploration lost the reply to their creation."""
        self.sent: list[tuple[str, UserEvent]] = []
        """What clients have sent, with each session's id."""
        self.scenarios_taken = WeakSet[Scenario]()
        self._created = Counter[str]()
        """By the agent's name."""
        self._without_message: dict[SessionRecord, _Creation] = {}

    def played(self, id_or_scenario: str | None = None) -> list[SessionRecord]:
        """For a test to inspect: the sessions, even those that the client has cleaned up."""
        wanted = id_or_scenario and canonical(id_or_scenario)
        records = (r for r in [*self._deleted, *self] if wanted in (None, r.id, r.scenario.name))
        return sorted(records, key=attrgetter("created_at"))

    def choices_for(self, loaded: Loaded) -> Choices:
        faults = FaultPolicy(self._faults, loaded.scenario)
        return policies.choices_for(self._library.settings(loaded), *self.first_policies, faults)

    def create(self, params: SessionCreate, *, by_client: bool = True) -> SessionRecord:
        (facts, named), environments = self._facts(params), self._account.environments
        loaded = self._choose(facts, named)
        agent = self._snapshot(params, loaded, is_named=named is not None)
        environment = loaded.declared.find(environments, params.environment_id)
        if environment is None:
            text = str(environments.not_found(params.environment_id))
            raise ApiError(text, status=404, hint=self._existing([e.id for e in environments]))
        record = self.start(params, loaded, agent, environment)
        self._created[facts.agent_name] += 1
        self.scenarios_taken.add(loaded.scenario)
        if facts.message is None and not named:
            self._without_message[record] = _Creation(params, facts, agent)
        if by_client:
            self.sent += [(record.id, event) for event in params.initial_events or ()]
        return record

    def scenario_for(self, params: SessionCreate) -> Loaded:
        return self._choose(*self._facts(params))

    def send(self, record: SessionRecord, events: Sequence[UserEvent]) -> list[Json]:
        """What a client sends, as opposed to a dream or a deployment."""
        echoes = record.send(events)
        self.sent += [(record.id, event) for event in events]
        if any(isinstance(event, UserMessage | UserDefineOutcome) for event in events):
            self._without_message.pop(record, None)
        return echoes

    def depends_on_message(self, record: SessionRecord) -> bool:
        """Whether its first message is yet to come, and may give it another scenario."""
        if (creation := self._without_message.get(record)) is None:
            return False
        has_none = record.scenario is choosing.not_chosen_yet().scenario
        return has_none or choosing.asks_for_message(self._library, creation.facts)

    def choose_by_message(self, record: SessionRecord, events: Sequence[UserEvent]) -> bool:
        """Before these events are sent. True if they give the session another scenario."""
        if not self.depends_on_message(record) or (text := _first_message(events)) is None:
            return False
        admission.check(record.session, events)
        creation = self._without_message[record]
        facts = replace(creation.facts, message=text)
        if record.scenario is choosing.not_chosen_yet().scenario:
            loaded: Loaded | None = self._choose(facts, None)
        else:
            loaded = choosing.by_match(self._library, facts)
        is_new = loaded is not None and loaded.scenario is not record.scenario
        if loaded and is_new:
            self._recast(record, loaded, creation)
        del self._without_message[record]
        return is_new

    def start(
        self, params: SessionCreate, loaded: Loaded, agent: Json, environment: Environment
    ) -> SessionRecord:
        metadata = patched_metadata({}, params.metadata)
        environment.check_admits(multiagent.team(agent))
        check_options(agent, params)
        settings = self._library.settings(loaded)
        birth = self.birth(self.ids.new_seeded("sesn", settings.seed))
        cast = self._cast(loaded, agent["name"])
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
        cast.session = session
        session.holds.follow(self.runtime.holds, loaded.holds)
        sandbox = Sandbox(self._account, session, environment.id)
        resources = sandbox.prepare(params, partial(loaded.declared.find, self._account.skills))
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
            if session.status == "running":
                raise ApiError(
                    "Cannot update agent while session is running. "
                    "Send a `user.interrupt` event first."
                )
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
        self._without_message.pop(record, None)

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

    def _facts(self, params: SessionCreate) -> tuple[SessionFacts, Loaded | None]:
        """With the scenario that its metadata names."""
        agents, agent_id = self._account.agents, params.agent.id
        if (stored := agents.find(agent_id)) is None:
            ids = [f"{each.id} ({quoted(each.versions[-1]['name'])})" for each in agents]
            raise ApiError(f"agent {agent_id} not found", status=404, hint=self._existing(ids))
        pairs = (params.metadata or {}).items()
        metadata = {canonical(key): value for key, value in pairs if value is not None}
        if named := choosing.named_by(self._library, metadata):
            stored = named.declared.find(agents, agent_id) or stored
        name = canonical(stored.versions[-1]["name"])
        facts = SessionFacts(
            name,
            version=params.agent.version or len(stored.versions),
            nth=self._created[name] + 1,
            title=params.title,
            metadata=metadata,
            message=_first_message(params.initial_events or ()),
        )
        return facts, named

    def _choose(self, facts: SessionFacts, named: Loaded | None) -> Loaded:
        if loaded := choosing.choose(self._library, facts, named):
            return loaded
        # An agent that needs no entry still takes a scenario, for its members and its settings.
        loaded = named or self._library.preferred
        if self._outside.plays(facts.agent_name) or self._library.settings(loaded).improvise:
            return loaded
        raise choosing.refusal(self._library, facts, named)

    def _snapshot(self, params: SessionCreate, loaded: Loaded, *, is_named: bool) -> Json:
        """Several scenarios may declare one id, but what the client has made of it counts more."""

        def find(agent_id: str) -> Agent | None:
            stored = self._account.agents.find(agent_id)
            if stored and stored.is_changed and not is_named:
                return stored
            own = self._outside.declared.get(agent_id)
            return own or loaded.declared.find(self._account.agents, agent_id)

        stored = find(params.agent.id)
        assert stored is not None
        return stored.for_session(params.agent, find)

    def _cast(self, loaded: Loaded, agent_name: str) -> SessionCast:
        settings, taken = self._library.settings(loaded), self._library.taken_turns
        return SessionCast(loaded.scenario, agent_name, settings, self._outside, taken)

    def _recast(self, record: SessionRecord, loaded: Loaded, creation: _Creation) -> None:
        session, stored = record.session, self._account.agents.find(creation.params.agent.id)
        # Scenarios that declare the same agent may differ in its roster and its tools.
        if session.agent is creation.agent and stored and not stored.is_changed:
            session.replace_agent(self._snapshot(creation.params, loaded, is_named=False))
        cast = self._cast(loaded, session.agent["name"])
        cast.session = session
        session.recast(cast.primary, cast, self.choices_for(loaded))
        session.holds.follow(self.runtime.holds, loaded.holds)
        record.scenario, record.settings = loaded.scenario, self._library.settings(loaded)
        self.scenarios_taken.add(loaded.scenario)

    def _existing(self, ids: list[str]) -> str:
        if ids:
            return f"this world has the ids {', '.join(ids[-10:])}"
        has_scenarios = not self._library.is_empty
        remedy = "declare its id in a scenario" if has_scenarios else "load a scenario with its id"
        return f"this world has none; create it, or {remedy}"


def _first_message(events: Sequence[UserEvent]) -> str | None:
    for event in events:
        if isinstance(event, UserMessage):
            return text_of(event.dump()["content"])
        if isinstance(event, UserDefineOutcome):
            return event.description
    return None
