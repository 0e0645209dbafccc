"""What the importer reads of an event. Other keys are ignored, so newer histories still import."""

import re
from typing import Annotated, Any, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from emulator.base.errors import ScenarioError, Where
from emulator.base.text import quoted
from emulator.base.wire import Json, text_of
from emulator.engine.players import Permission
from emulator.scenario.nodes import MAX_DEPTH
from emulator.schema.agents import MAX_NAME_LENGTH
from emulator.schema.events import EventType

START, END = "span.model_request_start", "span.model_request_end"
SENT, RECEIVED = "agent.thread_message_sent", "agent.thread_message_received"
CREATED = "session.thread_created"
RUNNING, IDLE = "session.thread_status_running", "session.thread_status_idle"
CALLS = ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use")
RESCHEDULED, TERMINATED = "session.thread_status_rescheduled", "session.thread_status_terminated"
STATUSES = (RUNNING, IDLE, RESCHEDULED, TERMINATED)
SESSION_IDLE, USAGE, INTERRUPT = "session.status_idle", "session.usage", "user.interrupt"
ANSWERS = ("user.tool_confirmation", "user.custom_tool_result", "user.tool_result")
RESULTS = ("agent.tool_result", "agent.mcp_tool_result", *ANSWERS)

# Every type that is known, with the keys that it is of no use without.
REQUIRED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*get_args(EventType), "session.deleted"], ()),
    **dict.fromkeys([*STATUSES, CREATED], ("session_thread_id",)),
    **dict.fromkeys(CALLS, ("id", "name")),
    "agent.mcp_tool_use": ("id", "name", "mcp_server_name"),
    "agent.tool_result": ("tool_use_id",),
    "agent.mcp_tool_result": ("mcp_tool_use_id",),
    SENT: ("to_session_thread_id",),
    RECEIVED: ("from_session_thread_id",),
    "session.error": ("error",),
    "span.outcome_evaluation_end": ("result",),
    "workflow_run.created": ("workflow_run_id", "name"),
    "workflow_run.phase_started": ("workflow_run_id", "workflow_run_phase_id"),
    "workflow_run.status_ended": ("workflow_run_id", "result"),
}

_NOTICE = re.compile(
    r"\[child \S+ (completed but produced no text output|failed: (?P<failure>.*))\]", re.DOTALL
)

AgentName = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class Shape(BaseModel):
    model_config = ConfigDict(extra="allow")


class Typed(Shape):
    type: str = ""


class Block(Typed):
    text: str = ""


class Failure(Typed):
    message: str = ""
    retry_status: Typed = Typed()


class StopReason(Typed):
    event_ids: list[str] = []


class RunResult(Typed):
    error: Failure = Failure()


class StopDetails(Shape):
    category: str = ""
    explanation: str = ""


class Phase(Shape):
    id: str
    name: str
    description: str = ""


class Event(BaseModel):
    where: Where
    data: Json = Field(default_factory=dict)
    """All of it, less its nulls."""
    is_unread: bool = False
    """A report that a list shows last, because the coordinator has not read it."""

    type: str
    id: str = ""
    processed_at: AwareDatetime | None = None
    content: list[Block] = []
    name: str = ""
    description: str = ""

    session_thread_id: str = ""
    to_session_thread_id: str = ""
    from_session_thread_id: str = ""
    agent_name: AgentName = ""
    to_agent_name: AgentName = ""
    from_agent_name: AgentName = ""
    stop_reason: StopReason = StopReason()
    stop_details: StopDetails = StopDetails()
    error: Failure = Failure()

    input: Json = Field(default_factory=dict)
    mcp_server_name: str = ""
    evaluated_permission: Permission = "allow"
    evaluation: Typed = Typed()
    tool_use_id: str = ""
    custom_tool_use_id: str = ""
    mcp_tool_use_id: str = ""
    is_error: bool = False

    model_request_start_id: str = ""
    model_usage: Json = Field(default_factory=dict)
    result: str | RunResult = ""
    explanation: str = ""
    outcome_evaluation_start_id: str = ""
    workflow_run_id: str = ""
    workflow_run_phase_id: str = ""
    phases: list[Phase] = []

    @property
    def blocks(self) -> list[Json]:
        return [block.model_dump(exclude_unset=True) for block in self.content]

    @property
    def text(self) -> str:
        return text_of(block.model_dump() for block in self.content)

    @property
    def peer(self) -> str:
        """The other thread of a message between threads."""
        return self.to_session_thread_id or self.from_session_thread_id

    @property
    def notice(self) -> re.Match[str] | None:
        """If the service wrote this report for a child. The group `failure` is its error."""
        return _NOTICE.fullmatch(self.text) if self.type in (SENT, RECEIVED) else None

    @property
    def is_failure_notice(self) -> bool:
        return bool(self.notice and self.notice["failure"] is not None)

    @property
    def call_id(self) -> str:
        return self.tool_use_id or self.mcp_tool_use_id or self.custom_tool_use_id


def parse_event(data: object, where: Where) -> Event:
    if not isinstance(data, dict) or not isinstance(kind := data.get("type"), str):
        raise ScenarioError.at(where, 'expected an event: a JSON object with a "type"')
    if kind not in REQUIRED:
        data = {key: data.get(key) for key in ("type", "id", "processed_at")}
    fields = cleaned(data, where)
    for key in REQUIRED.get(kind, ()):
        if not fields.get(key):
            raise ScenarioError.at(where, f"this {kind} has no {quoted(key)}")
    try:
        return Event.model_validate(fields | {"where": where, "data": fields, "is_unread": False})
    except ValidationError as failure:
        error = failure.errors()[0]
        path = quoted(".".join(map(str, error["loc"])))
        problem = error["msg"].partition(" or instance of")[0].removeprefix("Input ")
        raise ScenarioError.at(where, f"{path} of this {kind}: {problem}") from None


def cleaned(value: Any, where: Where, depth: int = 0, *, nulls: bool = False) -> Any:
    """An SDK dumps each absent key as null, but the nulls in a call's input are the model's."""
    if depth > MAX_DEPTH:
        raise ScenarioError.at(where, f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {
            cleaned(key, where): cleaned(item, where, depth + 1, nulls=nulls or key == "input")
            for key, item in value.items()
            if nulls or item is not None
        }
    if isinstance(value, list):
        return [cleaned(item, where, depth + 1, nulls=nulls) for item in value]
    # JSON can hold half a surrogate pair, which no file can.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
