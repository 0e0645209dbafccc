"""The events that a client sends, and the queries that read them back."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.base.wire import Json
from emulator.schema.common import BY_TYPE, Limit1000, Order, PageQuery, Params, PeriodQuery, Text
from emulator.schema.content import FileSource, MessageBlock, TextBlock, ToolResult

EventType = Literal[
    "agent.custom_tool_use",
    "agent.mcp_tool_result",
    "agent.mcp_tool_use",
    "agent.message",
    "agent.thinking",
    "agent.thread_context_compacted",
    "agent.thread_message_received",
    "agent.thread_message_sent",
    "agent.tool_result",
    "agent.tool_use",
    "session.error",
    "session.status_idle",
    "session.status_rescheduled",
    "session.status_running",
    "session.status_terminated",
    "session.thread_created",
    "session.thread_status_idle",
    "session.thread_status_rescheduled",
    "session.thread_status_running",
    "session.thread_status_terminated",
    "session.updated",
    "session.usage",
    "span.model_request_end",
    "span.model_request_start",
    "span.outcome_evaluation_end",
    "span.outcome_evaluation_ongoing",
    "span.outcome_evaluation_start",
    "system.message",
    "user.custom_tool_result",
    "user.define_outcome",
    "user.interrupt",
    "user.message",
    "user.tool_confirmation",
    "user.tool_result",
    "workflow_run.created",
    "workflow_run.error",
    "workflow_run.phase_ended",
    "workflow_run.phase_started",
    "workflow_run.status_ended",
    "workflow_run.status_idle",
    "workflow_run.status_running",
]


class UserMessage(Params):
    type: Literal["user.message"]
    content: Annotated[list[MessageBlock], Field(min_length=1)]


class UserInterrupt(Params):
    type: Literal["user.interrupt"]
    session_thread_id: str | None = None


class TextRubric(Params):
    type: Literal["text"]
    content: Annotated[Text, Field(max_length=262_144)]


class UserDefineOutcome(Params):
    type: Literal["user.define_outcome"]
    description: Text
    rubric: Annotated[TextRubric | FileSource, BY_TYPE]
    max_iterations: Annotated[int, Field(ge=1, le=20)] | None = None


class SystemMessage(Params):
    type: Literal["system.message"]
    content: Annotated[list[TextBlock], Field(min_length=1, max_length=1000)]


class Answer(Params):
    # Answers are routed by the call's id alone, but older clients send the thread's too.
    session_thread_id: str | None = None

    def dump(self) -> Json:
        return self.model_dump(exclude_none=True, exclude={"session_thread_id"})


class UserToolConfirmation(Answer):
    type: Literal["user.tool_confirmation"]
    tool_use_id: Text
    result: Literal["allow", "deny"]
    deny_message: str | None = None


class UserCustomToolResult(Answer, ToolResult):
    type: Literal["user.custom_tool_result"]
    custom_tool_use_id: Text


class UserToolResult(Answer, ToolResult):
    type: Literal["user.tool_result"]
    tool_use_id: Text


UserAnswer = UserToolConfirmation | UserCustomToolResult | UserToolResult
UserEvent = UserMessage | UserInterrupt | UserAnswer | UserDefineOutcome | SystemMessage


class EventSend(Params):
    events: Annotated[list[Annotated[UserEvent, BY_TYPE]], Field(min_length=1)]


class ThreadEventListQuery(PageQuery):
    limit: Limit1000 = 1000


class EventListQuery(PeriodQuery):
    limit: Limit1000 = 1000
    order: Order = "asc"
    types: list[EventType] = Field([], alias="types[]")


class StreamQuery(Params):
    event_deltas: list[Literal["agent.message", "agent.thinking"]] = Field(
        default_factory=list, alias="event_deltas[]", max_length=100
    )
