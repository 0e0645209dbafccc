"""The scenario and the agent of a session: at its creation, and again at its first message."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from weakref import WeakSet

from emulator.base.errors import ApiError
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json, text_of
from emulator.engine import admission
from emulator.engine.state import Session
from emulator.resources.account import Account
from emulator.resources.agents import Agent
from emulator.scenario.match import SessionFacts
from emulator.scenario.model import Scenario
from emulator.schema.events import UserDefineOutcome, UserEvent, UserMessage
from emulator.schema.sessions import SessionCreate
from emulator.world.outside.agents import OutsideAgents
from emulator.world.scenarios import choosing
from emulator.world.scenarios.library import Library, LoadedScenario, improvised, nothing_loaded
from emulator.world.sessions.records import SessionRecord


@dataclass(frozen=True)
class ScenarioChoice:
    params: SessionCreate
    facts: SessionFacts
    loaded: LoadedScenario
    agent: Json
    is_final: bool


class ScenarioChooser:
    def __init__(self, account: Account, library: Library, outside: OutsideAgents) -> None:
        self._account, self._library, self._outside = account, library, outside
        self.taken = WeakSet[Scenario]()
        self.created = Counter[str]()
        """How many sessions each agent has had, by the agent's name."""
        self._without_message: dict[SessionRecord, ScenarioChoice] = {}

    def scenario_for(self, params: SessionCreate) -> LoadedScenario:
        return self._choose(*self._facts(params))

    def choose(self, params: SessionCreate) -> ScenarioChoice:
        facts, named = self._facts(params)
        loaded, is_named = self._choose(facts, named), named is not None
        agent = self._snapshot(params, loaded, is_named=is_named)
        return ScenarioChoice(
            params, facts, loaded, agent, is_final=is_named or facts.message is not None
        )

    def note_created(self, record: SessionRecord, chosen: ScenarioChoice) -> None:
        self.created[chosen.facts.agent_name] += 1
        self.taken.add(chosen.loaded.scenario)
        record.nth = chosen.facts.nth
        if not chosen.is_final:
            self._without_message[record] = chosen

    def note_sent(self, record: SessionRecord, events: Sequence[UserEvent]) -> None:
        if any(isinstance(event, UserMessage | UserDefineOutcome) for event in events):
            self.forget(record)
            record.earlier_scenario = None

    def forget(self, record: SessionRecord) -> None:
        self._without_message.pop(record, None)

    def depends_on_message(self, record: SessionRecord) -> bool:
        """Whether the session's first message is yet to come, and may change its scenario."""
        if (chosen := self._without_message.get(record)) is None:
            return False
        has_none = chosen.loaded is choosing.not_chosen_yet()
        return has_none or choosing.asks_for_message(self._library, chosen.facts)

    def choose_again(
        self, record: SessionRecord, events: Sequence[UserEvent]
    ) -> LoadedScenario | None:
        """The scenario to which these events, not yet sent, move the session. None if it stays."""
        if record.earlier_scenario and (text := _first_message(events)) is not None:
            admission.check(record.session, events)
            return self._choose_for_restored(record, text)
        if not self.depends_on_message(record) or (text := _first_message(events)) is None:
            return None
        admission.check(record.session, events)
        before, agent = self._without_message[record], record.session.agent
        facts = replace(before.facts, message=text)
        if before.loaded is choosing.not_chosen_yet():
            loaded = self._choose(facts, None)
        else:
            loaded = choosing.by_match(self._library, facts) or before.loaded
        # Scenarios that declare the same agent may differ in its roster and its tools.
        stored = self._account.agents.find(before.params.agent.id)
        if (
            loaded is not before.loaded
            and agent is before.agent
            and stored
            and not stored.is_changed
        ):
            agent = self._snapshot(before.params, loaded, is_named=False)
        self.forget(record)
        self.taken.add(loaded.scenario)
        if loaded is before.loaded:
            return None
        record.session.replace_agent(agent)
        return loaded

    def for_restored(self, record: SessionRecord) -> LoadedScenario:
        """What a session plays from a restart until its next message, which chooses again."""
        try:
            return self._choose_for_restored(record, None)
        except ApiError:
            return choosing.not_chosen_yet()

    def hint_for_unknown_id(self, ids: list[str]) -> str:
        """The hint for an unknown id, which lists the `ids` that do exist."""
        if ids:
            return f"this world has the ids {', '.join(ids[-10:])}"
        has_scenarios = not self._library.is_empty
        remedy = "declare its id in a scenario" if has_scenarios else "load a scenario with its id"
        return f"this world has none; create it, or {remedy}"

    def _facts(self, params: SessionCreate) -> tuple[SessionFacts, LoadedScenario | None]:
        """What a `match` can ask of the session, and the scenario that its metadata names."""
        agents, agent_id = self._account.agents, params.agent.id
        if (stored := agents.find(agent_id)) is None:
            ids = [f"{each.id} ({quoted(each.versions[-1]['name'])})" for each in agents]
            raise ApiError(
                f"agent {agent_id} not found", status=404, hint=self.hint_for_unknown_id(ids)
            )
        pairs = (params.metadata or {}).items()
        metadata = {canonical(key): value for key, value in pairs if value is not None}
        if named := choosing.named_by(self._library, metadata):
            stored = named.declared.find(agents, agent_id) or stored
        name = canonical(stored.versions[-1]["name"])
        facts = SessionFacts(
            name,
            version=params.agent.version or len(stored.versions),
            nth=self.created[name] + 1,
            title=params.title,
            metadata=metadata,
            message=_first_message(params.initial_events or ()),
        )
        return facts, named

    def _choose(self, facts: SessionFacts, named: LoadedScenario | None) -> LoadedScenario:
        if loaded := choosing.choose(self._library, facts, named):
            return loaded
        loaded = named or choosing.without_entry(self._library, facts.agent_name)
        is_locked = facts.agent_name in self._library.projects.agent_ids
        improvises = is_locked or self._library.settings(loaded).improvise
        if improvises and loaded is nothing_loaded():
            return improvised()
        if improvises or self._outside.plays(facts.agent_name) or not self._library.has_agents:
            return loaded
        raise choosing.refusal(self._library, facts, named)

    def _choose_for_restored(self, record: SessionRecord, message: str | None) -> LoadedScenario:
        """The scenario of the earlier name if that still suits, or else as for a new session."""
        agent, first = record.session.agent, _first_message_in(record.session)
        metadata = {canonical(key): value for key, value in record.metadata.items()}
        name, text = canonical(agent["name"]), message if first is None else first
        is_settled = first is not None or "scenario" in metadata
        loaded = self._library.find(record.earlier_scenario or "") if is_settled else None
        if not (loaded and loaded.scenario.entry(name)):
            facts = SessionFacts(name, agent["version"], record.nth, record.title, metadata, text)
            loaded = self._choose(facts, loaded if "scenario" in metadata else None)
        self.taken.add(loaded.scenario)
        return loaded

    def _snapshot(self, params: SessionCreate, loaded: LoadedScenario, *, is_named: bool) -> Json:
        """The session's copy of its agent. A client's update outranks a scenario's declaration."""

        def find(agent_id: str) -> Agent | None:
            stored = self._account.agents.find(agent_id)
            if stored and stored.is_changed and not is_named:
                return stored
            own = self._outside.declared.get(agent_id)
            return own or loaded.declared.find(self._account.agents, agent_id)

        def find_member(listed_id: str) -> Agent | None:
            return find(self._outside.member_id(listed_id, loaded.scenario))

        stored = find(params.agent.id)
        assert stored is not None
        return stored.for_session(params.agent, find_member)


def _first_message_in(session: Session) -> str | None:
    for event in chain(session.primary.log.history, session.traffic.queue):
        if event.type == "user.message":
            return text_of(event.data.get("content", ()))
        if event.type == "user.define_outcome":
            return event.data.get("description")
    return None


def _first_message(events: Sequence[UserEvent]) -> str | None:
    for event in events:
        if isinstance(event, UserMessage):
            return text_of(event.dump()["content"])
        if isinstance(event, UserDefineOutcome):
            return event.description
    return None
