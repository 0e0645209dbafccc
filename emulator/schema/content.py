"""Content blocks."""

from typing import Annotated, Literal

from emulator.schema.common import BY_TYPE, Params, Text


class TextBlock(Params):
    type: Literal["text"]
    text: Text


class Base64Source(Params):
    type: Literal["base64"]
    data: Text
    media_type: Text


class PlainTextSource(Params):
    type: Literal["text"]
    data: Text
    media_type: Literal["text/plain"]


class UrlSource(Params):
    type: Literal["url"]
    url: Text


class FileSource(Params):
    type: Literal["file"]
    file_id: Text


class ImageBlock(Params):
    type: Literal["image"]
    source: Annotated[Base64Source | UrlSource | FileSource, BY_TYPE]


class DocumentBlock(Params):
    type: Literal["document"]
    source: Annotated[Base64Source | PlainTextSource | UrlSource | FileSource, BY_TYPE]
    context: str | None = None
    title: str | None = None


class Citations(Params):
    enabled: bool


class SearchResultBlock(Params):
    type: Literal["search_result"]
    citations: Citations
    content: list[TextBlock]
    source: Text
    title: Text


# The SDK's types also admit a `redacted` block, which the service refuses from a client.
MessageBlock = Annotated[TextBlock | ImageBlock | DocumentBlock, BY_TYPE]
ResultBlock = Annotated[TextBlock | ImageBlock | DocumentBlock | SearchResultBlock, BY_TYPE]


class ToolResult(Params):
    content: list[ResultBlock] | None = None
    is_error: bool | None = None
