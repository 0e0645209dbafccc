"""JSON as the service writes it."""

import json
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

# Compact, with sorted keys, like the service. ASCII only, so that no client's line splitter
# finds a line break inside an event.
_encoder = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
)


def encode(value: object) -> bytes:
    return _encoder.encode(value).encode()


def text_blocks(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def text_of(blocks: Iterable[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")
