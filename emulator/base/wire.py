"""JSON as the service writes it."""

import json
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def encode(value: object) -> bytes:
    """Compact and with sorted keys, like the service.

    It is ASCII, so that no client's line splitter finds a line break inside an event.
    """
    return _ENCODER.encode(value).encode()


def check_finite(value: object) -> None:
    """Raises `ValueError` for an infinity or NaN anywhere inside, which JSON cannot hold."""
    encode(value)


def text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def text_of(blocks: Iterable[Json]) -> str:
    return "\n".join([block["text"] for block in blocks if block["type"] == "text"])
