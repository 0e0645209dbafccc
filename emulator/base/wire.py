"""JSON as the service writes it."""

import json
from collections.abc import Iterable
from typing import Any

import orjson

Json = dict[str, Any]

_thorough = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
)


def encode(value: object) -> bytes:
    """Compact and with sorted keys, like the service.

    It is ASCII, so that no client's line splitter finds a line break inside an event. orjson is
    several times as fast, but cannot escape to ASCII, or write a huge integer or a lone surrogate.
    """
    try:
        if (encoded := orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).isascii():
            return encoded
    except orjson.JSONEncodeError:
        pass
    return _thorough.encode(value).encode()


def check_finite(value: object) -> None:
    """Raises `ValueError` for an infinity or NaN anywhere inside, which JSON cannot hold."""
    _thorough.encode(value)


def text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def text_of(blocks: Iterable[Json]) -> str:
    return "\n".join([block["text"] for block in blocks if block["type"] == "text"])
