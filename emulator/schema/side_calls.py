"""Requests to the Models and Messages APIs, as far as the emulator reads them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from emulator.schema.common import AnyObject, Limit1000, Params, Text

Lifecycle = Literal["active", "deprecated", "retired"]


class ModelListQuery(Params):
    limit: Limit1000 = 20
    after_id: Text | None = None
    before_id: Text | None = None
    lifecycle: Annotated[list[Lifecycle], Field(max_length=3)] = Field(
        ["active", "deprecated"], alias="lifecycle[]"
    )


class _Open(Params):
    """The Messages API has many more keys, none of which changes a scripted text."""

    model_config = ConfigDict(extra="allow")


class Block(_Open):
    type: Text
    text: str | None = None


def _as_blocks(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


Content = Annotated[list[Block], BeforeValidator(_as_blocks)]


class InputMessage(_Open):
    role: Literal["user", "assistant", "system"]
    content: Content


class ToolChoice(_Open):
    type: Text


class OutputFormat(_Open):
    json_schema: AnyObject | None = Field(None, alias="schema")


class OutputConfig(_Open):
    format: OutputFormat | None = None


class MessageCreate(_Open):
    model: Text
    max_tokens: Annotated[int, Field(ge=0)]
    messages: Annotated[list[InputMessage], Field(min_length=1)]
    output_config: OutputConfig | None = None
    output_format: OutputFormat | None = None
    system: Content | None = None
    stop_sequences: list[Text] | None = None
    stream: bool = False
    tool_choice: ToolChoice | None = None
