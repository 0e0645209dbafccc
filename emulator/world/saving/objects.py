"""The unit of saving: one object of the API.

State files hold these objects, so what is written here is a promise: every later release must read
it. The API's own shapes are the format because they change far less than our classes do.
"""

import json
from typing import NamedTuple

from emulator.base.clock import parse_time
from emulator.base.wire import Json

# Keys keep their order, which the improviser follows in a tool's schema.
to_text = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Saved(NamedTuple):
    type: str
    """The object's `type` in the API, or a name of ours for what the API does not show."""
    owner: str
    """The id of what the object is a part of, such as a credential's vault. Otherwise empty."""
    id: str
    object: Json
    """As the API shows it."""
    extra: Json
    """What the emulator must also know, and the API does not show in this object."""
    content: bytes | None = None
    """What a download gives."""


class Gone(NamedTuple):
    """What is no longer to be kept."""

    type: str
    owner: str
    id: str | None = None
    """None is all the owner's objects of this type."""


def optional_time(text: str | None) -> int | None:
    return None if text is None else parse_time(text)


def record_fields(shown: Json) -> Json:
    """The fields of `Record`. Some objects never change, and show no time but their creation's."""
    return {
        "id": shown["id"],
        "created_at": parse_time(shown["created_at"]),
        "updated_at": parse_time(shown.get("updated_at") or shown["created_at"]),
        "archived_at": optional_time(shown.get("archived_at")),
    }


def own_fields(shown: Json, *derived: str) -> Json:
    """The object less the fields of `Record`, its `type`, and what follows from the rest."""
    common = ("id", "created_at", "updated_at", "archived_at", "type", *derived)
    return {key: value for key, value in shown.items() if key not in common}


def picked(shown: Json, *keys: str) -> Json:
    return {key: shown[key] for key in keys}
