"""From a body or a query string to a model, or to the 400 that the service would give."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json

from emulator.base.errors import ApiError
from emulator.base.text import nearest, quoted
from emulator.base.wire import Json
from emulator.schema.common import NULLABLE, Params

P = TypeVar("P", bound=Params)

_EXPECTED = {
    "string_type": "a string",
    "int_type": "an integer",
    "float_type": "a number",
    "bool_type": "a boolean",
    "list_type": "an array",
    "dict_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
    "string_or_object": "a string or an object",
}
_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_CONSTRAINTS = {
    "missing": "Field required",
    "string_too_short": "value is required",
    "string_too_long": "maximum string length is {max_length}",
    "too_short": "must contain at least {min_length} item",
    "too_long": "must contain no more than {max_length} item(s)",
    "greater_than_equal": "value must be greater than or equal to {ge}",
    "less_than_equal": "value must be less than or equal to {le}",
    "value_error": "{error}",
}


def parse_body(model: type[P], body: bytes) -> P:
    try:
        # Action routes, such as archive, are posted with no body at all.
        data = from_json(body, allow_inf_nan=False) if body else {}
    except ValueError as error:
        raise ApiError(
            f"Failed to parse request body: invalid JSON: {error}",
            hint=f"the body starts with {body[:8]!r}; send JSON in plain UTF-8, "
            "uncompressed and with no byte order mark (BOM)",
        ) from None
    return parse(model, data)


def parse_query(
    model: type[P], pairs: Iterable[tuple[str, str]], *, refuses_empty: bool = False
) -> P:
    known = {field.alias or name: field for name, field in model.model_fields.items()}
    data: Json = {}
    for key, value in pairs:
        if (key, value) == ("beta", "true"):  # Older SDKs add this to every URL.
            continue
        if key not in known:
            if model.model_config.get("extra") == "ignore":
                continue
            match = nearest(key, known)
            raise _unknown_field(
                key, f"did you mean the query key {quoted(match)}?" if match else ""
            )
        if not value and NULLABLE in known[key].metadata:
            continue
        if not value and refuses_empty:
            raise ApiError(f"invalid parameter '{key}' in query: empty value is not allowed")
        if key.endswith("[]"):
            data.setdefault(key, []).append(value)
        elif data.setdefault(key, value) != value:
            raise ApiError(f"{key}: may be given only once")
    return parse(model, data)


def parse(model: type[P], data: object) -> P:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
        # A misspelt key also shows as a missing one, and the spelling is the cause.
        first = next((error for error in errors if error["type"] == "extra_forbidden"), errors[0])
        raise _explain(first, data) from None


def _unknown_field(key: str, hint: str = "") -> ApiError:
    return ApiError(f"Failed to parse request body: unknown field {quoted(key)}", hint=hint)


def _explain(error: ErrorDetails, data: object) -> ApiError:
    kind, location, context = error["type"], error["loc"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_field(str(location[-1]))
    if kind == "union_tag_not_found":
        return ApiError(f"{_dotted((*location, _tag_key(context)))}: Field required")
    if kind in _CONSTRAINTS:
        return ApiError(f"{_dotted(location)}: {_CONSTRAINTS[kind].format(**context)}")

    path, hint = _json_path(location, data), ""
    if kind == "union_tag_invalid":
        path += f".{_tag_key(context)}"
        problem = f"{quoted(context['tag'])} is not a valid value"
        hint = f"expected one of {context['expected_tags']}"
    elif kind == "literal_error":
        problem = f"{quoted(str(error['input']))} is not a valid value"
        hint = f"expected {context['expected']}"
    elif kind in _EXPECTED:
        problem = f"must be {_EXPECTED[kind]} (got {_JSON_TYPES[type(error['input'])]})"
    else:
        problem = error["msg"]
    return ApiError(f"Failed to parse request: {path or 'body'}: {problem}", hint=hint)


def _tag_key(context: Json) -> str:
    return str(context["discriminator"]).strip("'")


def _dotted(location: tuple[int | str, ...]) -> str:
    """The service's path for a broken rule, which names each union's variant on the way."""
    parts = [str(part).replace(".", "_") for part in location]
    return ".".join(part for i, part in enumerate(parts) if i == 0 or part != parts[i - 1])


def _json_path(location: tuple[int | str, ...], data: Any) -> str:
    """The service's path for a value that it cannot parse, which follows the JSON alone."""
    path, variant_seen = "", False
    for index, part in enumerate(location):
        is_object, is_last = isinstance(data, dict), index == len(location) - 1
        if is_object and part == data.get("type") and not variant_seen and not is_last:
            variant_seen = True
        elif isinstance(part, int):
            path, data, variant_seen = f"{path}[{part}]", data[part], False
        elif is_object and part in data:
            path, data, variant_seen = f"{path}.{part}", data[part], False
    return path.removeprefix(".")
