"""Agents and their versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from emulator.base.clock import Clock, format_time
from emulator.base.errors import ApiError, RetriedConflictError
from emulator.base.ids import Ids, is_well_formed
from emulator.base.wire import Json
from emulator.resources import definitions, late_refusals, rosters, skill_references, toolsets
from emulator.resources.collection import Collection, Listener, Record, patched_metadata
from emulator.resources.paging import Listing
from emulator.schema.agents import AgentCreate, AgentReference, AgentUpdate
from emulator.schema.common import PageQuery
from emulator.schema.sessions import AgentWithOverrides

_SERVICE_ACCOUNT = {"type": "service_account"}
_UNSET: Json = {
    "description": None,
    "execution_identity": _SERVICE_ACCOUNT,
    "mcp_servers": [],
    "metadata": {},
    "multiagent": None,
    "skills": [],
    "system": None,
    "tools": [],
}


@dataclass(eq=False, kw_only=True)
class Agent(Record):
    versions: list[Json]
    saved_at: list[int]

    @property
    def is_changed(self) -> bool:
        """Whether a client has updated or archived the agent."""
        return self.updated_at > self.created_at

    def at_version(self, version: int) -> "Agent":
        """Give a new agent this version. Nothing is known of the earlier ones, so all are alike."""
        self.versions, self.saved_at = self.versions[-1:] * version, [self.created_at] * version
        return self

    def definition(self, version: int) -> Json:
        """What a session copies: no metadata and no timestamps."""
        fields = {
            key: value for key, value in self.versions[version - 1].items() if key != "metadata"
        }
        return fields | {"id": self.id, "type": "agent", "version": version}

    def view(self, version: int | None = None) -> Json:
        version = version or len(self.versions)
        if version > len(self.versions):
            raise ApiError("Agent version not found.", status=404)
        fields = self.versions[version - 1]
        return {
            **super().view(),
            **fields,
            "multiagent": rosters.as_references(fields["multiagent"], self.id, version),
            "type": "agent",
            "updated_at": format_time(self.saved_at[version - 1]),
            "version": version,
        }

    def late_refusals(self, find: rosters.FindMember) -> list[ApiError]:
        return late_refusals.of(_with_members(self.versions[-1], find))

    def page_of_versions(self, query: PageQuery) -> Json:
        numbers = range(1, len(self.versions) + 1)
        return Listing(f"{self.id}/versions", numbers, int).page(query).view(self.view)

    def for_session(
        self, reference: AgentReference | AgentWithOverrides, find: rosters.FindMember
    ) -> Json:
        """The snapshot that a new session runs, with overrides applied and members copied in."""
        if self.archived_at is not None:
            raise ApiError(f"agent {self.id} is archived and cannot be used to create a session")
        version = reference.version or len(self.versions)
        if version > len(self.versions):
            raise ApiError(f"agent.version: {version} not found", status=404)
        agent = self.definition(version)
        if isinstance(reference, AgentWithOverrides):
            agent = definitions.replaced(agent, reference)
            toolsets.check_servers_match_toolsets(agent)
            if reference.sent("tools") and agent["skills"] and not agent["tools"]:
                raise toolsets.invalid_configuration("tools cannot be cleared while skills remain")
        agent = _with_members(agent, find)
        late_refusals.check(agent, reference.model_fields_set)
        return agent


class Agents(Collection[Agent]):
    noun = prefix = kind = "agent"

    def __init__(
        self,
        clock: Clock,
        ids: Ids,
        listeners: Sequence[Listener] = (),
        find_skill: skill_references.FindSkill = lambda _: None,
    ) -> None:
        super().__init__(clock, ids, listeners)
        self._find_skill = find_skill

    def not_found(self, record_id: str) -> ApiError:
        if is_well_formed(self.prefix, record_id):
            return super().not_found(record_id)
        return ApiError("Invalid agent ID.")

    def create(self, params: AgentCreate) -> Agent:
        fields = _changed(_UNSET, params, None, self.find)
        self._check_request(fields, params)
        return self.add(self.born(fields, None))

    def build(self, params: AgentCreate, agent_id: str | None, find: rosters.FindMember) -> Agent:
        """A declared agent, not yet stored. No skill is looked up, and no late refusal raised."""
        return self.born(_changed(_UNSET, params, agent_id, find), agent_id)

    def born(self, fields: Json, agent_id: str | None) -> Agent:
        birth = self.birth(agent_id, like=fields)
        return Agent(**birth, versions=[fields], saved_at=[birth["created_at"]])

    def update(self, agent: Agent, params: AgentUpdate) -> Agent:
        self.check_modifiable(agent)
        if params.version not in (None, len(agent.versions)):
            raise RetriedConflictError(
                "Concurrent modification detected. Please fetch the latest version and retry."
            )
        current = agent.versions[-1]
        fields = _changed(current, params, agent.id, self.find)
        model, stored = params.model, current["model"]
        if model and not model.effort and model.id == stored["id"] and "effort" in stored:
            fields["model"]["effort"] = stored["effort"]
        self._check_request(fields, params)
        if fields != current:
            agent.versions.append(fields)
            self.touch(agent)
            agent.saved_at.append(agent.updated_at)
        return agent

    def _check_request(self, fields: Json, params: AgentCreate | AgentUpdate) -> None:
        if params.sent("skills"):
            skill_references.check_for_agent(fields["skills"], self._find_skill)
        late_refusals.check(_with_members(fields, self.find), params.model_fields_set)


def _with_members(agent: Json, find: rosters.FindMember) -> Json:
    owner = agent | {"type": "agent"}
    return agent | {"multiagent": rosters.as_definitions(agent["multiagent"], owner, find)}


def _changed(
    current: Json, params: AgentCreate | AgentUpdate, agent_id: str | None, find: rosters.FindMember
) -> Json:
    fields = definitions.replaced(current, params)
    if params.sent("name"):
        if params.name is None:
            raise ApiError("name: cannot be cleared")
        fields["name"] = params.name
    if params.sent("description"):
        fields["description"] = params.description or None
    if params.sent("execution_identity"):
        identity = params.execution_identity
        fields["execution_identity"] = identity.dump() if identity else _SERVICE_ACCOUNT
    if params.sent("multiagent"):
        fields["multiagent"] = params.multiagent and rosters.resolve(
            params.multiagent, current["multiagent"], agent_id, find
        )
    fields["metadata"] = patched_metadata(current["metadata"], params.metadata)
    toolsets.check_servers_match_toolsets(fields)
    _with_members(fields, find)  # Copying the members in is what finds a mismatch of regions.
    return fields
