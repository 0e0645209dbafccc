"""The Models API, from the table of models."""

import re

from emulator.base import models
from emulator.base.errors import ApiError
from emulator.base.text import suggest
from emulator.base.wire import Json
from emulator.schema.side_calls import ModelListQuery

_UNKNOWN_RELEASE = "1970-01-01T00:00:00Z"  # What the service gives where it knows no date.


def not_found(model_id: str) -> ApiError:
    usable = filter(models.is_supported, models.MODEL_IDS)
    hint = models.why_unsupported(model_id) or suggest(model_id, usable)
    return ApiError(f"model: {model_id}", status=404, hint=hint)


def retrieve(model_id: str) -> Json:
    if not models.is_known(model_id):
        raise not_found(model_id)
    _, line, *version = re.sub(r"-\d{8}$", "", model_id).split("-")
    model = models.model(model_id)
    lifecycle = "retired" if model.is_retired else "deprecated" if model.retires_at else "active"
    return {
        "type": "model",
        "id": model_id,
        "display_name": f"Claude {line.title()} {'.'.join(version)}",
        "line": line,
        "created_at": _UNKNOWN_RELEASE,
        "lifecycle": lifecycle,
        "deprecated_at": _UNKNOWN_RELEASE if model.retires_at else None,
        "retires_at": model.retires_at,
        "capabilities": None,
        "max_input_tokens": None,
        "max_tokens": None,
    }


def page(query: ModelListQuery) -> Json:
    if query.after_id and query.before_id:
        raise ApiError("Only one of after_id and before_id may be given.")
    ids = list(models.MODEL_IDS)
    if cursor := query.after_id or query.before_id:
        if cursor not in ids:
            raise not_found(cursor)
        ids = ids[ids.index(cursor) + 1 :] if query.after_id else ids[: ids.index(cursor)]
    rest = [each for each in map(retrieve, ids) if each["lifecycle"] in query.lifecycle]
    data = rest[-query.limit :] if query.before_id else rest[: query.limit]
    return {
        "data": data,
        "first_id": data[0]["id"] if data else None,
        "last_id": data[-1]["id"] if data else None,
        "has_more": len(rest) > len(data),
    }
