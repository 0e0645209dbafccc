"""The kinds of `session.error`, and what the service can do after each."""

from typing import Literal, NamedTuple

Retry = Literal["retrying", "exhausted", "terminal"]


class ErrorKind(NamedTuple):
    message: str
    retries: tuple[Retry, ...] = ("retrying", "exhausted", "terminal")
    """The first is the default."""
    fields: tuple[str, ...] = ()
    reschedules: bool = True
    """Otherwise the model request did not fail, and the session carries on without something."""
    breaks_off: bool = False
    """The thread's history ends in a session idle, even a child's, and nothing terminates."""


def _ends_turn(message: str) -> ErrorKind:
    return ErrorKind(message, ("exhausted",))


def _connection(message: str, *fields: str) -> ErrorKind:
    return ErrorKind(message, ("retrying", "exhausted"), fields, reschedules=False)


def _repository(message: str) -> ErrorKind:
    return ErrorKind(message, ("retrying",), ("repository_url",), reschedules=False)


def _media(message: str) -> ErrorKind:
    return ErrorKind(message, ("retrying",), ("event_id", "content_index"), reschedules=False)


KINDS = {
    "unknown_error": ErrorKind("An unknown error occurred."),
    "model_overloaded_error": ErrorKind("The model is overloaded."),
    "model_rate_limited_error": ErrorKind("The model request was rate limited."),
    "model_request_failed_error": ErrorKind("The model request failed."),
    "billing_error": ErrorKind(
        "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing "
        "to upgrade or purchase credits.",
        ("exhausted",),
        breaks_off=True,
    ),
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
