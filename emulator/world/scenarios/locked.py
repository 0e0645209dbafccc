"""A project's definitions under the API's rules: what is refused, and how to make the rest.

A project is checked once, in an account of its own. Each world then only makes the records.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from emulator.base.clock import Clock
from emulator.base.errors import ApiError, Problem, ScenarioError
from emulator.base.ids import Ids
from emulator.resources.account import Account
from emulator.resources.collection import Collection, Record
from emulator.resources.deployments import Deployment
from emulator.resources.environments import Environment
from emulator.resources.session_options import check_options
from emulator.resources.skill_bundles import read_bundle
from emulator.scenario.nodes import to_data
from emulator.scenario.projects.model import Definition, Kind, Project
from emulator.schema.agents import AgentCreate
from emulator.schema.deployments import DeploymentCreate
from emulator.schema.environments import EnvironmentCreate
from emulator.schema.files import Upload
from emulator.schema.memory_stores import MemoryStoreCreate
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate
from emulator.schema.vaults import VaultCreate
from emulator.world.scenarios.declared_skills import Pins, pins_of, stand_in_bundle, version_ids
from emulator.world.scenarios.refusals import refusal_as_problem

Maker = Callable[[Account], Record]

_TITLE_KEYS = ("display_name", "display_title", "title")


@dataclass
class CheckedProject:
    makers: dict[Definition, Maker] = field(default_factory=dict)
    """For each definition that is sound, and names only such definitions."""
    problems: list[Problem] = field(default_factory=list)


def makers_of(project: Project) -> dict[Definition, Maker]:
    """Raises ScenarioError for a definition that cannot be read, or that the API would refuse."""
    if (checked := _checked(project)).problems:
        raise ScenarioError(checked.problems)
    return checked.makers


def sound_part(project: Project) -> Project:
    """The project without its broken definitions, and without those that name them."""
    makers = _checked(project).makers
    return replace(
        project, left_out=frozenset(each for each in project.definitions if each not in makers)
    )


def collection_of(kind: Kind, account: Account) -> Collection[Any]:
    collection: Collection[Any] = getattr(account, f"{kind}s")
    return collection


@lru_cache(maxsize=64)
def _checked(project: Project) -> CheckedProject:
    checked, checker = CheckedProject(), _Checker()
    names = {each.id: each.name for each in project.served}
    for definition in sorted(project.served, key=_rank):
        checked.problems += definition.errors
        earlier = (each for each in definition.needs if _rank(each) < _rank(definition))
        if definition.errors or not all(each in checked.makers for each in earlier):
            continue  # Or a member's problem would be reported for its coordinator too.
        with refusal_as_problem(definition.body, definition.where, checked.problems, names):
            checked.makers[definition] = checker.maker(definition)
    return checked


def _rank(definition: Definition) -> int:
    """A definition may name only definitions of a lower rank."""
    if definition.kind == "agent":
        return 2 if to_data(definition.body).get("multiagent") else 1
    return 3 if definition.kind == "deployment" else 0


class _Checker:
    """Each method refuses a definition as the API would, or else says how to make its record."""

    def __init__(self) -> None:
        self._account = Account("project", Clock(), Ids())
        self._pins: Pins = {}

    def maker(self, definition: Definition) -> Maker:
        make: Maker = getattr(self, f"_{definition.kind}")(definition)
        collection_of(definition.kind, self._account).put(make(self._account))
        return make

    def _agent(self, definition: Definition) -> Maker:
        agents = self._account.agents
        for member in definition.needs:
            if member is not definition and _rank(member) == _rank(definition):
                raise ApiError(f"subagent {member.id} has its own subagents; maximum depth is 1")
        params = parse(AgentCreate, to_data(definition.body))
        agent = agents.build(params, definition.id, agents.find)
        for refusal in agent.late_refusals(agents.find):
            raise refusal
        for skill_id, versions in pins_of(agent.versions).items():
            self._pins.setdefault(skill_id, []).extend(versions)
        fields, version = agent.versions[0], int(definition.version or 1)
        return lambda account: account.agents.born(fields, definition.id).at_version(version)

    def _environment(self, definition: Definition) -> Maker:
        params = parse(EnvironmentCreate, to_data(definition.body))
        fields = self._account.environments.build(params, definition.id).fields
        return lambda account: Environment(
            **account.environments.birth(definition.id), fields=fields
        )

    def _vault(self, definition: Definition) -> Maker:
        params = parse(VaultCreate, to_data(definition.body))
        return lambda account: account.vaults.build(params, definition.id)

    def _memory_store(self, definition: Definition) -> Maker:
        params = parse(MemoryStoreCreate, to_data(definition.body))
        return lambda account: account.memory_stores.build(params, definition.id)

    def _file(self, definition: Definition) -> Maker:
        upload = Upload(definition.id, "", b"A stand-in.")  # An empty rubric would be refused.
        return lambda account: account.files.build(upload, definition.id)

    def _skill(self, definition: Definition) -> Maker:
        if definition.is_stand_in:
            bundle = stand_in_bundle(definition.id, definition.name)
        else:
            files = definition.skill_files.items()
            bundle = read_bundle([Upload(f"{definition.name}/{p}", "", data) for p, data in files])
        titles = (str(definition.body[key]) for key in _TITLE_KEYS if key in definition.body)
        title = next(titles, bundle.name)

        def make(account: Account) -> Record:
            # By the time that a world is made, the agents' pins are all known.
            pinned = (
                each for each in self._pins.get(definition.id, ()) if each != definition.version
            )
            versions = version_ids(definition.id, [*pinned, definition.version or "latest"])
            skill = account.skills.build_declared(definition.id, bundle, versions)
            skill.display_name = title
            return skill

        return make

    def _deployment(self, definition: Definition) -> Maker:
        agents = self._account.agents
        params = parse(DeploymentCreate, to_data(definition.body))
        agent = agents.get(params.agent.id).for_session(params.agent, agents.find)
        options = {key: getattr(params, key) for key in ("async_tools", "budget", "initial_events")}
        check_options(agent, SessionCreate.model_construct(**options))
        pinned = params.agent.model_copy(update={"version": agent["version"]})
        config = self._account.deployments.create(
            params.model_copy(update={"agent": pinned})
        ).config
        return lambda account: Deployment(**account.deployments.birth(definition.id), config=config)
