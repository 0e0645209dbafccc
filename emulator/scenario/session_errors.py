"""The kinds of `session.error`, and what the service can do after each."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import model_validator

from emulator.scenario.fields import Duration, InvalidError, Part, String, Text, integer, one_of

Retry = Literal["retrying", "exhausted", "terminal"]


class Kind(NamedTuple):
    message: str
    retries: tuple[Retry, ...] = ("retrying", "exhausted", "terminal")
    """The first is the default."""
    fields: tuple[str, ...] = ()
    reschedules: bool = True
    """Otherwise the model request did not fail, and the session carries on without something."""


def _ends_turn(message: str) -> Kind:
    return Kind(message, ("exhausted",))


def _connection(message: str, *fields: str) -> Kind:
    return Kind(message, ("retrying", "exhausted"), fields, reschedules=False)


def _repository(message: str) -> Kind:
    return Kind(message, ("retrying",), ("repository_url",), reschedules=False)


def _media(message: str) -> Kind:
    return Kind(message, ("retrying",), ("event_id", "content_index"), reschedules=False)


KINDS = {
    "unknown_error": Kind("An unknown error occurred."),
    "model_overloaded_error": Kind("The model is overloaded."),
    "model_rate_limited_error": Kind("The model request was rate limited."),
    "model_request_failed_error": Kind("The model request failed."),
    "billing_error": _ends_turn("The credit balance is too low."),
    "tool_use_limit_reached_error": _ends_turn("The turn reached its limit of tool rounds."),
    "compaction_limit_reached_error": _ends_turn("Repeated compaction produced no output."),
    "mcp_connection_failed_error": _connection("The MCP server is unreachable.", "mcp_server_name"),
    "mcp_authentication_failed_error": _connection("The MCP server refused us.", "mcp_server_name"),
    "credential_host_unreachable_error": _connection(
        "The credential's host is unreachable.", "credential_id", "vault_id"
    ),
    "repository_authentication_error": _repository("The repository refused the token."),
    "repository_forbidden_error": _repository("Access to the repository is forbidden."),
    "repository_not_found_error": _repository("The repository was not found."),
    "repository_checkout_error": _repository("The branch or commit could not be checked out."),
    "repository_clone_error": _repository("The repository could not be cloned."),
    "media_download_failed_error": _media("The media could not be downloaded."),
    "media_processing_failed_error": _media("The media could not be processed."),
    "media_rejected_error": _media("The media was rejected."),
    "image_dimensions_too_large_error": _media("The image's dimensions are too large."),
    "file_not_found_error": _media("The file was not found."),
}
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
    def kind(self) -> Kind:
        return KINDS[self.type]

    @model_validator(mode="after")
    def _as_the_service_would(self) -> Self:
        if self.retry and self.retry not in self.kind.retries:
            allowed = " or ".join(self.kind.retries)
            raise InvalidError(self.where, f"on the service, {self.type} is only ever {allowed}")
        if foreign := sorted(self.model_fields_set & _KIND_FIELDS - set(self.kind.fields)):
            raise InvalidError(self.where, f'{self.type} has no "{foreign[0]}"')
        return self
