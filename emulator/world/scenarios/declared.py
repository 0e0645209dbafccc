"""The resources that a scenario says exist before the first request."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

from emulator.base.clock import Clock
from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.ids import Ids, derive_id
from emulator.base.models import DEFAULT_MODEL, can_advise
from emulator.base.wire import Json
from emulator.engine.roster import SELF
from emulator.resources.account import Account
from emulator.resources.agents import Agent, Agents
from emulator.resources.collection import Collection, R, Record
from emulator.resources.environments import Environment, Environments
from emulator.scenario.arguments import Assignment
from emulator.scenario.model import Document, Entry, Scenario
from emulator.scenario.nodes import flaw_in, to_data
from emulator.scenario.steps import Advise
from emulator.schema.agents import AgentCreate
from emulator.schema.environments import EnvironmentCreate
from emulator.schema.files import Upload
from emulator.schema.memory_stores import MemoryStoreCreate
from emulator.schema.parsing import parse
from emulator.schema.tools import BUILT_IN_TOOLSET
from emulator.schema.vaults import VaultCreate
from emulator.world.scenarios.declared_skills import declared_skill, implied_skills, pins_of
from emulator.world.scenarios.refusals import as_problem, refusal_as_problem

Records = dict[tuple[Collection[Any], str], Record]
"""Records by their collection and their id."""


class _Fields(NamedTuple):
    """A scenario's agents and environments, by id. Worlds share them: an update makes a copy."""

    agents: dict[str, Json]
    environments: dict[str, Json]
    refusals: list[Problem]
    late_refusals: list[Problem]


_fields: WeakKeyDictionary[Scenario, _Fields] = WeakKeyDictionary()


@dataclass
class DeclaredRecords:
    """A scenario's records. Of several with one id, a collection holds the last installed."""

    records: Records = field(default_factory=dict)

    def add(self, collection: Collection[R], record: R) -> None:
        self.records[collection, record.id] = record

    def find(self, collection: Collection[R], record_id: str) -> R | None:
        """The record as this scenario sees it: its own, or else the collection's."""
        own = cast("R | None", self.records.get((collection, record_id)))
        return own or collection.find(record_id)

    def install(self) -> None:
        for (collection, _), record in self.records.items():
            collection.put(record)

    def withdraw(self) -> None:
        for collection, record_id in self.records:
            collection.discard(record_id)


def declare(scenario: Scenario, account: Account) -> DeclaredRecords:
    """Build the records under the API's own rules, without storing them."""
    declared, agents, environments = DeclaredRecords(), account.agents, account.environments
    agent_fields, environment_fields, refusals, _ = _fields_of(scenario)
    problems = list(refusals)
    for agent_id, fields in agent_fields.items():
        declared.add(agents, agents.born(fields, agent_id))
    for environment_id, fields in environment_fields.items():
        declared.add(environments, Environment(**environments.birth(environment_id), fields=fields))
    for collection, record in _stores(scenario.document, account, problems):
        declared.add(collection, record)
    skills, pins = account.skills, pins_of(agent_fields.values())
    for part in scenario.document.skills:
        with refusal_as_problem(None, part.where, problems):
            declared.add(skills, declared_skill(part, pins, skills))
    for skill in implied_skills(scenario.document.skills, pins, skills):
        declared.add(skills, skill)
    if problems:
        raise ScenarioError(problems)
    return declared


def late_refusals(scenario: Scenario) -> list[Problem]:
    """What the API would refuse in the declared agents, and `declare` lets pass."""
    return _fields_of(scenario).late_refusals


def with_refusals_as_warnings(scenario: Scenario) -> Scenario:
    late = late_refusals(scenario)
    return replace(scenario, warnings=sorted({*scenario.warnings, *late})) if late else scenario


def _fields_of(scenario: Scenario) -> _Fields:
    if scenario not in _fields:
        _fields[scenario] = _checked_fields(scenario)
    return _fields[scenario]


def _stores(
    document: Document, account: Account, problems: list[Problem]
) -> Iterator[tuple[Collection[Any], Record]]:
    for file in document.files:
        with refusal_as_problem(None, file.where, problems):
            upload = Upload(file.filename or file.id, "", file.content.encode())
            yield account.files, account.files.build(upload, file.id)
    for vault in document.vaults:
        with refusal_as_problem(None, vault.where, problems):
            params = parse(VaultCreate, {"display_name": vault.display_name or vault.id})
            yield account.vaults, account.vaults.build(params, vault.id)
    for store in document.memory_stores:
        with refusal_as_problem(None, store.where, problems):
            body = {"name": store.name or store.id, "description": store.description}
            record = account.memory_stores.build(parse(MemoryStoreCreate, body), store.id)
            for path, content in store.memories.items():
                record.memories.create(path, content, actor=None)
            yield account.memory_stores, record


def _checked_fields(scenario: Scenario) -> _Fields:
    clock, ids = Clock(), Ids()
    problems: list[Problem] = []
    builder = _AgentBuilder(scenario, Agents(clock, ids), problems)
    for key, entry in scenario.document.agents.items():
        if entry.is_declared:
            builder.build(key, entry.where)
    environments = {}
    for each in scenario.document.environments:
        if each.config and flaw_in(each.config) is not None:
            continue
        body = {"name": each.name or each.id, "config": each.config and to_data(each.config)}
        with refusal_as_problem(each.config, each.where, problems):
            params = parse(EnvironmentCreate, body)
            environments[each.id] = Environments(clock, ids).build(params, each.id).fields
    agents = {agent.id: agent.versions[0] for agent in builder.built.values()}
    return _Fields(agents, environments, problems, builder.late_refusals)


class _AgentBuilder:
    def __init__(self, scenario: Scenario, agents: Agents, problems: list[Problem]) -> None:
        self.built: dict[str, Agent] = {}
        self.late_refusals: list[Problem] = []
        self._agents, self._problems = agents, problems
        self._entries = scenario.document.agents
        self._sound: dict[str, bool] = {}
        """By an entry's key, whether its agent could be built."""
        self._waiting: dict[str, list[bool]] = {}
        """The agents whose rosters are being built, with whether each member so far was sound."""

    def build(self, key: str, needed_at: Where) -> bool:
        """Build the agent, after the members of its roster. False if the agent is unsound."""
        if key in self._waiting:
            message = "these agents delegate to each other; the API allows one level"
            self._problems.append(Problem(needed_at, message))
            return False
        if key not in self._sound:
            self._sound[key] = self._build(key, self._entries.get(key), needed_at)
        return self._sound[key]

    def _id(self, key: str) -> str:
        entry = self._entries.get(key)
        return (entry and entry.id) or derive_id("agent", key)

    def _build(self, key: str, entry: Entry | None, needed_at: Where) -> bool:
        if entry and entry.config_is_unreadable:
            return False
        config, where = (entry.config, entry.where) if entry else (None, needed_at)
        body: Json = {"name": key, "model": DEFAULT_MODEL, "tools": [{"type": BUILT_IN_TOOLSET}]}
        body |= to_data(config) if config else {}
        self._waiting[key] = []
        if "multiagent" in body:
            body["multiagent"] = self._with_ids(body["multiagent"], key, where)
        elif entry:
            body["multiagent"] = self._implied_roster(entry, key, _advisor_for(body["model"]))
        if not all(self._waiting.pop(key)):  # The member's problem would be this one's too.
            body["multiagent"] = None
        names = {each.id: each.versions[-1]["name"] for each in self.built.values()}
        with refusal_as_problem(config, where, self._problems, names):
            agent = self._agents.build(parse(AgentCreate, body), self._id(key), self.built.get)
            refusals = agent.late_refusals(self.built.get)
            self.late_refusals += [as_problem(each, config, where, names) for each in refusals]
            return self.built.setdefault(agent.id, agent) is agent  # Else its id is used twice.
        return False

    def _implied_roster(self, entry: Entry, key: str, advisor: str) -> Json | None:
        """The plainest roster that allows the entry's steps."""

        def members(tasks: list[Assignment]) -> list[Json]:
            roles = dict.fromkeys(task.agent for task in tasks if not task.inline)
            return [self._member(role, key, entry.where) for role in roles]

        delegated = entry.delegations()
        advised = any(isinstance(step, Advise) for step in entry.steps)
        if not entry.workflows() and not any(task.inline for task in delegated):
            agents = members(delegated) + advised * [{"type": "advisor", "model": advisor}]
            return {"type": "coordinator", "agents": agents} if agents else None
        in_runs = [task for step in entry.workflows() for task in step.assignments]
        return {
            "type": "multiagent_20261001",
            "advisor": {"type": "enabled", "model": advisor} if advised else None,
            "subagents": {"type": "enabled", "predefined_agents": members(delegated)},
            "workflows": {"type": "enabled", "predefined_agents": members(in_runs)},
        }

    def _member(self, key: str, owner: str, where: Where) -> Json:
        if key in (SELF, owner):
            return {"type": "self"}
        self._waiting[owner].append(self.build(key, where))
        return {"type": "agent", "id": self._id(key)}

    def _with_ids(self, value: object, owner: str, where: Where) -> object:
        """A roster with ids in place of keys and names. Each agent that it names is built."""
        if isinstance(value, dict):
            return {key: self._with_ids(item, owner, where) for key, item in value.items()}
        if isinstance(value, list):
            return [self._roster_entry(item, owner, where) for item in value]
        return value

    def _roster_entry(self, item: object, owner: str, where: Where) -> object:
        name = item.get("id") if isinstance(item, dict) else item
        keys = [key for key, entry in self._entries.items() if name and name in (key, entry.id)]
        keys += [key for key, entry in self._entries.items() if name and name == entry.agent_name]
        if not keys and name != SELF:
            return item
        member = self._member(keys[0] if keys else SELF, owner, where)
        return item | member if isinstance(item, dict) and "id" in member else member


def _advisor_for(model: object) -> str:
    """The default model, unless the agent's own is stronger. `model` is not validated yet."""
    model_id = str(model.get("id") if isinstance(model, dict) else model)
    return DEFAULT_MODEL if can_advise(DEFAULT_MODEL, model_id) else model_id
