"""Checks JSON against the SDK's models. The SDK itself accepts nearly anything."""

from functools import cache

from anthropic.types.beta.sessions import BetaManagedAgentsStreamSessionEvents
from pydantic import BaseModel, TypeAdapter

# Keys that the service is recorded to send, and that the SDK does not type.
UNTYPED = {
    "AsyncPageCursor": {"prefixes"},
    "BetaEnvironment": {"state"},
    "BetaSelfHostedWork": {"actor"},
    "SyncPageCursor": {"prefixes"},
}
# JSON Schema, which is the client's own.
OPEN = {"BetaManagedAgentsCustomToolInputSchema"}


@cache
def _adapter(model):
    return TypeAdapter(model)


def conform(model, data):
    _check_keys(_adapter(model).validate_python(data))


def conform_event(event):
    conform(BetaManagedAgentsStreamSessionEvents, event)


def _check_keys(value):
    if isinstance(value, list):
        for item in value:
            _check_keys(item)
    elif isinstance(value, BaseModel):
        name, fields = type(value).__name__.partition("[")[0], type(value).model_fields
        extra = set(value.model_extra or ()) - UNTYPED.get(name, set())
        assert name in OPEN or not extra, f"{name} has the extra keys {extra}"
        missing = _always_present(fields) - value.model_fields_set
        assert not missing, f"{name} lacks the keys {missing}"
        for field in fields:
            _check_keys(getattr(value, field))


def _always_present(fields):
    """The SDK gives nullable keys a default, but declares them before the optional ones."""
    required = [i for i, field in enumerate(fields.values()) if field.is_required()]
    return set(list(fields)[: max(required, default=-1) + 1])
