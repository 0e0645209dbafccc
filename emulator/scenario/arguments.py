"""What steps take: assignments, files, errors, and the plan of a workflow."""

import base64
from collections.abc import Iterator
from itertools import repeat
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from emulator.engine import delegation
from emulator.engine.players import Member
from emulator.engine.session_errors import KINDS, ErrorKind, Retry
from emulator.scenario.fields import (
    ONE_OR_MORE,
    Duration,
    Flag,
    InvalidError,
    Name,
    Part,
    String,
    Text,
    as_list,
    expected,
    integer,
    one_of,
    pass_on,
    reads,
)
from emulator.scenario.nodes import Mapping, Node, Scalar, Sequence
from emulator.scenario.templates import INDEX, Lookup, with_index

MAX_COPIES = 1000

Category = Literal[
    "cyber", "bio", "frontier_llm", "reasoning_extraction", "general_harms", "cryptanalysis"
]
WorkflowErrorType = Literal["program_error", "timeout_error", "thread_limit_error", "unknown_error"]
TokenCount = Annotated[int, integer(0, 10**12)]


class Assignment(Part):
    """A task for one child thread, or for several copies."""

    agent: Name
    task: Text
    alias: Name | None = Field(None, alias="as")
    copies: Annotated[int, integer(1, MAX_COPIES)] | None = None
    wait: Flag = True
    inline: Flag = False

    @property
    def name(self) -> str:
        return self.alias or self.agent

    def members(self) -> list[Member]:
        """One for each copy."""
        numbers = range(1, (self.copies or 1) + 1)
        return [Member(self.agent, self.where, self.alias, None, self.inline, n) for n in numbers]

    def tasks(self, lookup: Lookup) -> Iterator[str]:
        """One for each copy. They share one text unless it holds their number."""
        numbers = range(1, (self.copies or 1) + 1)
        if any(name == INDEX for name, _ in self.task.names()):
            return (self.task.text(with_index(lookup, number)) for number in numbers)
        return repeat(self.task.text(lookup), len(numbers))

    def by_copy(self, lookup: Lookup) -> list[delegation.Assignment]:
        pairs = zip(self.members(), self.tasks(lookup), strict=True)
        return [delegation.Assignment(member, task, self.wait) for member, task in pairs]

    def resolved(self, lookup: Lookup) -> delegation.Assignment:
        """For threads that exist, which the engine picks."""
        member = Member(self.agent, self.where, self.alias, self.copies, self.inline)
        return delegation.Assignment(member, self.task.text(lookup), self.wait)


def _assignments(node: Node) -> Sequence:
    """Rewrite each `NAME: task` in the long form."""
    assignments = Sequence(node.where)
    for item in as_list(node):
        if not isinstance(item, Mapping) or not item:
            raise expected("{NAME: task} or {agent: NAME, task: ...}", item)
        if "agent" in item and "task" in item:
            assignments.append(item)
            continue
        for name, where in item.key_places().items():
            pass_on(item[name])
            agent = Scalar.text(name, where)
            assignments.append(Mapping(where, [("agent", agent), ("task", item[name])]))
    return assignments


Assignments = Annotated[list[Assignment], ONE_OR_MORE, BeforeValidator(_assignments)]


def _base64(node: Node) -> bytes:
    if not isinstance(node, Scalar):
        raise expected("base64 text", node)
    try:
        return base64.b64decode("".join(node.split()), validate=True)
    except ValueError as error:
        raise InvalidError(node.where, f"not valid base64: {error}") from None


class WrittenFile(Part):
    """A file that a call leaves behind."""

    path: Text
    text: Text | None = None
    base64: Annotated[bytes, reads(_base64, str)] | None = None

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise InvalidError(self.where, 'a written file has either "text" or "base64"')
        return self

    def content(self, lookup: Lookup) -> bytes:
        return self.text.text(lookup).encode() if self.text else self.base64 or b""


_KIND_FIELDS = {field for kind in KINDS.values() for field in kind.fields}


class ErrorSpec(Part):
    type: Annotated[str, one_of("error", Literal[*KINDS])] = "unknown_error"
    message: Text | None = None
    retry: Annotated[Retry, one_of("retry", Retry)] | None = None
    retry_after: Duration = 0
    mcp_server_name: String | None = None
    credential_id: String | None = None
    vault_id: String | None = None
    repository_url: String | None = None
    event_id: String | None = None
    content_index: Annotated[int, integer(0, 10**6)] | None = None

    short_key = "type"

    @property
    def kind(self) -> ErrorKind:
        return KINDS[self.type]

    @model_validator(mode="after")
    def _as_the_service_would(self) -> Self:
        if self.retry and self.retry not in self.kind.retries:
            allowed = " or ".join(self.kind.retries)
            raise InvalidError(self.where, f"on the service, {self.type} is only ever {allowed}")
        if foreign := sorted(self.model_fields_set & _KIND_FIELDS - set(self.kind.fields)):
            raise InvalidError(self.where, f'{self.type} has no "{foreign[0]}"')
        return self


class Refusal(Part):
    category: Annotated[Category, one_of("category", Category)] | None = None
    explanation: Text | None = None


class Tokens(Part):
    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    cache_creation_input_tokens: TokenCount = 0
    cache_read_input_tokens: TokenCount = 0


class Consultation(Part):
    text: Text
    hold: Name | None = None
    fails: Flag = False

    short_key = "text"


class WorkflowError(Part):
    type: Annotated[WorkflowErrorType, one_of("error", WorkflowErrorType)] = "program_error"
    message: String = "The workflow failed."

    short_key = "type"


class Phase(Part):
    name: Name
    description: String | None = None
    assignments: Assignments = Field(default=[], alias="delegate")
    error: WorkflowError | None = None


class WorkflowPlan(Part):
    name: Name
    description: String | None = None
    phases: list[Phase] = Field(default=[])
    timeout: Duration = 24 * 3600
    wait: Flag = True
