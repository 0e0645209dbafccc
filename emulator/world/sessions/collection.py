"""The sessions of a world: creating, updating and ending them."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter

from emulator.base.errors import ApiError
from emulator.base.text import canonical
from emulator.base.wire import Json
from emulator.engine import calls, routing, stopping
from emulator.engine.choices import Choices, Policy
from emulator.engine.features.advisor import Advisor
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.features.patience import Patience
from emulator.engine.features.slow_interrupts import SlowInterrupts
from emulator.engine.features.workflows import Workflows
from emulator.engine.state import Runtime, Session, ThreadKind
from emulator.resources import definitions, late_refusals, rosters
from emulator.resources.account import Account
from emulator.resources.collection import Collection, patched_metadata
from emulator.resources.environments import Environment
from emulator.resources.session_options import check_options
from emulator.scenario.model import Scenario
from emulator.scenario.settings import Settings
from emulator.schema import multiagent
from emulator.schema.agents import AgentOverrides
from emulator.schema.events import UserEvent
from emulator.schema.sessions import SessionCreate, SessionListQuery, SessionUpdate
from emulator.world import policies
from emulator.world.faults import FaultPolicy, Faults
from emulator.world.outside.agents import OutsideAgents
from emulator.world.scenarios.library import Library, LoadedScenario
from emulator.world.sessions.cast import SessionCast
from emulator.world.sessions.chooser import ScenarioChooser
from emulator.world.sessions.records import SessionRecord
from emulator.world.sessions.sandbox import Sandbox

_DELETED_SESSIONS_KEPT = 20


class Sessions(Collection[SessionRecord]):
    noun, prefix, kind = "session", "sesn", "session"
    two_way = True

    def __init__(
        self,
        account: Account,
        library: Library,
        outside: OutsideAgents,
        faults: Faults,
        runtime: Runtime,
    ) -> None:
        super().__init__(account.clock, account.ids, account.listeners)
        self.runtime = runtime
        self._account, self._library, self._faults = account, library, faults
        self._outside = outside
        self._deleted: deque[SessionRecord] = deque(maxlen=_DELETED_SESSIONS_KEPT)
        self.first_policies: list[Policy] = []
        """The policies that are asked before the faults and the settings."""
        self.orphans: set[str] = set()
        """The ids of sessions that no client knows, since exploration lost the creation's reply."""
        self.sent: list[tuple[str, UserEvent]] = []
        """What clients have sent, with each session's id."""
        self.chooser = ScenarioChooser(account, library, outside)

    def played(self, id_or_scenario: str | None = None) -> list[SessionRecord]:
        """For a test to inspect: the sessions, even those that the client has cleaned up."""
        wanted = id_or_scenario and canonical(id_or_scenario)
        records = (r for r in [*self._deleted, *self] if wanted in (None, r.id, r.scenario.name))
        return sorted(records, key=attrgetter("created_at"))

    def choices_for(self, scenario: Scenario, settings: Settings) -> Choices:
        faults = FaultPolicy(self._faults, scenario)
        return policies.choices_for(settings, *self.first_policies, faults)

    def create(self, params: SessionCreate, *, by_client: bool = True) -> SessionRecord:
        chosen, environments = self.chooser.choose(params), self._account.environments
        environment = chosen.loaded.declared.find(environments, params.environment_id)
        if environment is None:
            text, ids = environments.not_found(params.environment_id), [e.id for e in environments]
            raise ApiError(str(text), status=404, hint=self.chooser.hint_for_unknown_id(ids))
        record = self.start(params, chosen.loaded, chosen.agent, environment)
        self.chooser.note_created(record, chosen)
        if by_client:
            self.sent += [(record.id, event) for event in params.initial_events or ()]
        return record

    def note_orphan(self, record: SessionRecord, *, is_orphan: bool) -> None:
        """An orphan does not use up a `match: {nth: ...}`, which was meant for the next session."""
        if is_orphan != (record.id in self.orphans):
            self.orphans ^= {record.id}
            self.chooser.created[canonical(record.session.agent["name"])] += -1 if is_orphan else 1

    def send(self, record: SessionRecord, events: Sequence[UserEvent]) -> list[Json]:
        """Send events for a client. Dreams and deployments use `record.send`, unlisted."""
        echoes = record.send(events)
        self.sent += [(record.id, event) for event in events]
        self.chooser.note_sent(record, events)
        return echoes

    def recast(
        self,
        record: SessionRecord,
        loaded: LoadedScenario,
        progress: Mapping[str, Json] | None = None,
    ) -> None:
        """Move a session to another scenario. `progress` has each player's, by thread id."""
        session = record.session
        progress = progress or {key: t.player.progress() for key, t in session.threads.items()}
        record.scenario, record.settings = loaded.scenario, self._library.settings(loaded)
        cast = self._cast(record.scenario, record.settings, session.agent["name"])
        cast.session = session
        session.recast(cast.primary, cast, self.choices_for(record.scenario, record.settings))
        session.holds.follow(self.runtime.holds, loaded.holds)
        session.primary.player.resume(progress[session.primary.id])
        for child in session.children:
            if child.kind is ThreadKind.SUBAGENT:
                child.player = cast.successor(child)
                child.player.resume(progress[child.id])

    def start(
        self, params: SessionCreate, loaded: LoadedScenario, agent: Json, environment: Environment
    ) -> SessionRecord:
        metadata = patched_metadata({}, params.metadata)
        environment.check_admits(multiagent.team(agent))
        check_options(agent, params)
        record = self.build(
            self.birth(self.ids.new_seeded("sesn", self._library.settings(loaded).seed)),
            agent,
            loaded,
            environment_id=environment.id,
            title=params.title,
            metadata=metadata,
            budget=params.budget.dump() if params.budget else None,
            self_hosted=environment.is_self_hosted,
            async_tools=params.async_tools.type == "enabled",
        )
        find_skill = partial(loaded.declared.find, self._account.skills)
        resources = record.sandbox.prepare(params, find_skill)
        record.send(params.initial_events or ())
        record.status_lag.catch_up(record.session)  # The session never was idle.
        record.sandbox.attach(resources)
        return self.add(record)

    def build(
        self,
        birth: Json,
        agent: Json,
        loaded: LoadedScenario,
        *,
        environment_id: str,
        title: str | None,
        metadata: dict[str, str],
        budget: Json | None,
        self_hosted: bool,
        async_tools: bool,
    ) -> SessionRecord:
        """A session in which nothing has happened, unchecked and not yet stored."""
        settings = self._library.settings(loaded)
        cast = self._cast(loaded.scenario, settings, agent["name"])
        session = cast.session = Session(
            birth["id"],
            agent,
            player=cast.primary,
            cast=cast,
            choices=self.choices_for(loaded.scenario, settings),
            runtime=self.runtime,
            features=(
                Patience,
                partial(Budget, limit=budget),
                Outcomes,
                Workflows,
                Advisor,
                SlowInterrupts,
            ),
            self_hosted=self_hosted,
            async_tools=async_tools,
            reaches_host=partial(self._reaches, environment_id),
            on_failure=lambda: self.archive(record),
        )
        session.holds.follow(self.runtime.holds, loaded.holds)
        record: SessionRecord = SessionRecord(
            **birth,
            session=session,
            scenario=loaded.scenario,
            settings=settings,
            sandbox=Sandbox(self._account, session, environment_id),
            environment_id=environment_id,
            title=title,
            metadata=metadata,
        )
        return record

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
            late_refusals.check(agent, sent)
            if "mcp_servers" in sent and (
                home := self._account.environments.find(record.environment_id)
            ):
                home.check_reaches([agent])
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
            calls.close_without_tool(session.primary)
        return record

    def archive(self, record: SessionRecord) -> SessionRecord:
        stopping.archive_session(record.session, record.status_lag.read(record.session))
        return super().archive(record)

    def delete(self, record: SessionRecord) -> None:
        stopping.delete_session(record.session, record.status_lag.read(record.session))
        record.sandbox.delete_files()
        self.remove(record)
        self._deleted.append(record)
        self.chooser.forget(record)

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

    def _reaches(self, environment_id: str, host: str) -> bool:
        environment = self._account.environments.find(environment_id)
        return environment is None or environment.reaches(host)

    def _cast(self, scenario: Scenario, settings: Settings, agent_name: str) -> SessionCast:
        return SessionCast(scenario, agent_name, settings, self._outside, self._library)
