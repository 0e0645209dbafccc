"""A scenario and its agents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from emulator.base.errors import Problem
from emulator.base.ids import digest_of
from emulator.base.text import canonical, nearest
from emulator.engine.features.outcomes import MAX_HEARTBEATS
from emulator.engine.players import Verdict
from emulator.scenario.arguments import Assignment
from emulator.scenario.fields import (
    Flag,
    InvalidError,
    Name,
    Part,
    RawMapping,
    String,
    describe,
    integer,
    one_of,
    or_else,
    reads,
)
from emulator.scenario.match import Match
from emulator.scenario.nodes import Mapping, Node, Scalar, flaw_in, is_left_empty, words
from emulator.scenario.projects.model import Project
from emulator.scenario.replies import Reply
from emulator.scenario.settings import Settings
from emulator.scenario.steps import (
    Advise,
    Branch,
    Delegate,
    FollowUp,
    Hold,
    Script,
    Sleep,
    Step,
    Tool,
    ToolCall,
    Unreadable,
    Workflow,
    only,
    walk,
)

FORMAT_VERSION = 1
ANY_AGENT = "*"


class TurnRule(Branch):
    repeat: Flag = False
    optional: Flag = False
    _wording: str = PrivateAttr("")

    @classmethod
    def read(cls, node: Node, problems: list[Problem]) -> Self:
        rule = super().read(node, problems)
        rule._wording = words(node)
        return rule

    @property
    def digest(self) -> str:
        """Tells the turn from others wherever it has moved, for as long as nobody edits it."""
        return digest_of(self._wording)


class Grade(Part):
    result: Annotated[Verdict, one_of("grade", Verdict)]
    explanation: String | None = None
    hold: Name | None = None
    heartbeats: Annotated[int, integer(0, MAX_HEARTBEATS)] | None = None
    grader: Script | None = None
    """The grader's own calls."""
    script: Script | None = None
    """What the agent does after this verdict."""

    short_key = "result"

    @model_validator(mode="after")
    def _grader_only_calls(self) -> Self:
        only(walk(self.grader or []), "grader", Tool, Hold, Sleep)
        return self

    @property
    def scripts(self) -> list[list[Step]]:
        return [script for script in (self.grader, self.script) if script]


class Entry(Part):
    """What one agent does."""

    script: Script | None = None
    turns: list[TurnRule] | None = None
    outside: Flag = False
    grades: list[Grade] = Field(default=[])
    id: Name | None = None
    config: RawMapping | None = None

    @model_validator(mode="after")
    def _script_or_turns(self) -> Self:
        if [self.script is not None, self.turns is not None, self.outside].count(True) != 1:
            problem = 'an agent has either "script" or "turns", or else is "outside: true"'
            raise InvalidError(self.where, problem)
        return self

    @classmethod
    def stand_in(cls, node: Node) -> Self:
        """For an unsound entry while the rest is checked. It keeps what declares the agent."""
        keys: dict[str, Node] = node if isinstance(node, Mapping) else {}
        agent_id, config = keys.get("id"), keys.get("config")
        return cls.model_construct(
            where=node.where,
            script=[Unreadable.of(node)],
            id=canonical(str(agent_id)) if type(agent_id) is Scalar else None,
            config=config if isinstance(config, Mapping) else None,
        )

    @property
    def config_is_unreadable(self) -> bool:
        if self.config is None:
            return "config" in self.model_fields_set  # Only a stand-in states None.
        return flaw_in(self.config) is not None

    @property
    def agent_name(self) -> str | None:
        """The one that its `config` sets, in place of its key."""
        name = self.config.get("name") if self.config else None
        return canonical(str(name)) if isinstance(name, Scalar) else None

    @property
    def rules(self) -> list[TurnRule]:
        if self.script is None:
            return self.turns or []
        return [TurnRule.model_construct(where=self.where, script=self.script, repeat=True)]

    @property
    def is_declared(self) -> bool:
        return self.id is not None or self.config is not None

    @property
    def scripts(self) -> list[list[Step]]:
        return [*(rule.script for rule in self.rules), *(s for g in self.grades for s in g.scripts)]

    @property
    def steps(self) -> list[Step]:
        return [step for script in self.scripts for step in walk(script)]

    def calls(self) -> list[ToolCall]:
        return [call for step in self.steps if isinstance(step, Tool) for call in step.calls]

    def delegations(self) -> list[Assignment]:
        return [a for step in self.steps if isinstance(step, Delegate) for a in step.assignments]

    def workflows(self) -> list[Workflow]:
        return [step for step in self.steps if isinstance(step, Workflow)]

    def assignments(self) -> list[Assignment]:
        return [
            *self.delegations(),
            *(each for run in self.workflows() for each in run.assignments),
        ]

    def value_names(self) -> set[str]:
        """Those that its templates can come to have."""
        names = {"message", *(f"reports.{step.workflow.name}" for step in self.workflows())}
        branches: list[Branch] = list(self.rules)
        for step in self.steps:
            if isinstance(step, Delegate | FollowUp | Workflow):
                names |= {f"reports.{task.name}" for task in step.assignments}
            elif isinstance(step, Tool):
                names |= {call.keep_as for call in step.calls if call.keep_as}
                branches += [branch for call in step.calls for branch in call.if_result]
        for branch in branches:
            names.update(branch.when.names if branch.when else ())
        return names

    def holds(self) -> Iterator[str | None]:
        yield from (grade.hold for grade in self.grades)
        for step in self.steps:
            if isinstance(step, Hold | Advise):
                yield step.hold if isinstance(step, Hold) else step.advise.hold


class DeclaredResource(Part):
    id: Name

    short_key = "id"


class DeclaredEnvironment(DeclaredResource):
    name: String | None = None
    config: RawMapping | None = None


class DeclaredFile(DeclaredResource):
    filename: String | None = None
    content: String = ""


class DeclaredMemoryStore(DeclaredResource):
    name: String | None = None
    description: String | None = None
    memories: dict[String, String] = Field(default={})
    """Content by path."""


class DeclaredSkill(DeclaredResource):
    name: String | None = None
    description: String | None = None
    versions: list[Name] = Field(default=[])
    """Their ids, oldest first."""


class DeclaredVault(DeclaredResource):
    display_name: String | None = None


def _version(node: Node) -> int:
    if node != str(FORMAT_VERSION):
        message = f"this release reads format version {FORMAT_VERSION}, not {describe(node)}"
        raise InvalidError(node.where, message)
    return FORMAT_VERSION


def _without_misindented_keys(agents: Node) -> Node:
    """Where an agent has no value, keys such as `script` are its own, and lack their indent."""
    if isinstance(agents, Mapping) and any(map(is_left_empty, agents.values())):
        return Mapping(agents.where, (i for i in agents.items() if i[0] not in Entry.model_fields))
    return agents


NEED_NO_AGENTS = ("messages", "improvise", "environments", "memory_stores", "skills", "vaults")
"""Each makes a scenario useful without `agents`, which may be locked, functions or improvised."""


class Document(Settings):
    """A scenario file."""

    agents: Annotated[
        dict[Name, Annotated[Entry, or_else(Entry.stand_in)]],
        BeforeValidator(_without_misindented_keys),
    ]
    version: Annotated[int, reads(_version, int)] = FORMAT_VERSION
    name: Name | None = None
    description: String | None = None
    extends: Name | None = None
    match: Match | None = None
    messages: list[Reply] = Field(default=[])
    environments: list[DeclaredEnvironment] = Field(default=[])
    files: list[DeclaredFile] = Field(default=[])
    memory_stores: list[DeclaredMemoryStore] = Field(default=[])
    skills: list[DeclaredSkill] = Field(default=[])
    vaults: list[DeclaredVault] = Field(default=[])

    @classmethod
    def expand(cls, node: Node) -> Node:
        if not isinstance(node, Mapping) or node.keys().isdisjoint(NEED_NO_AGENTS):
            return node
        if nearest("agents", node):  # A misspelling of the key is reported as that.
            return node
        return Mapping(node.where, [*node.items(), ("agents", Mapping(node.where))])

    def holds(self) -> set[str]:
        names = [name for entry in self.agents.values() for name in entry.holds()]
        return {name for name in [*names, *(each.until for each in self.faults)] if name}


@dataclass(frozen=True, eq=False)
class Scenario:
    """A document, sound unless it is a draft. It never changes, so worlds share it."""

    name: str
    document: Document
    nodes: Mapping
    """What `extends` builds on."""
    warnings: list[Problem]
    holds: set[str]
    project: Project | None = None
    """Set for a lock, which is read, sent and loaded as a scenario with an empty document is."""

    def agent_name(self, key: str) -> str:
        """The API's name for the agent under this key, which its `config` may set."""
        entry = self.document.agents.get(key)
        return (entry and entry.agent_name) or key

    def key_for(self, agent_name: str) -> str | None:
        """The key of this agent's own entry."""
        name, keys = canonical(agent_name), self.document.agents
        if name in keys:
            return name
        return next((key for key in keys if self.agent_name(key) == name), None)

    def entry(self, name: str) -> Entry | None:
        return self.document.agents.get(self.key_for(name) or ANY_AGENT)
