"""The API calls that a world has received."""

import itertools
from collections import deque
from dataclasses import dataclass, field
from urllib.parse import unquote

from pydantic_core import from_json

from emulator.base.errors import Where
from emulator.base.wire import Json, check_finite
from emulator.world.diagnosis.masking import masked, masked_body

MAX_ENTRIES = 1000
MAX_BODY_BYTES = 64 * 1024


@dataclass(eq=False, slots=True)
class JournalEntry:
    """It is parsed and masked only when it is read, which most never are."""

    method: str
    path: str
    query: str
    api_key: str = field(repr=False)
    number: int = 0
    """Counts the world's requests, from 1."""
    position: int = 0
    """It comes after the events up to this position."""
    session_id: str | None = None
    name: str = ""
    body: bytes = field(default=b"", repr=False)
    size: int = 0
    status: int | None = None
    applied: bool = False
    error: str | None = None
    fault: Where | None = None
    """The place of the fault that struck it, unless it was refused for a reason of its own."""
    is_answered: bool = False

    @property
    def is_handled(self) -> bool:
        """It has taken effect or has failed, even if a fault still holds its reply back."""
        return self.applied or self.error is not None

    def keep_body(self, body: bytes) -> None:
        self.body, self.size = body[:MAX_BODY_BYTES], len(body)

    def view(self) -> Json:
        shown = {"path": self.path, "query": unquote(self.query), "error": self.error}
        return {
            **masked(shown, self.api_key),
            "applied": self.applied,
            "body": masked_body(self._body(), self.path, self.api_key),
            "method": self.method,
            "name": self.name or None,
            "status": self.status,
        }

    def _body(self) -> object:
        if not self.size:
            return None
        try:
            body = from_json(self.body)
            check_finite(body)
        except ValueError:  # An upload, a body that was cut at the limit, or no JSON at all.
            return {"omitted_bytes": self.size}
        return body


class Journal:
    def __init__(self) -> None:
        self.entries: deque[JournalEntry] = deque(maxlen=MAX_ENTRIES)
        self._numbers = itertools.count(1)

    def begin(self, method: str, path: str, query: str, api_key: str) -> JournalEntry:
        self.entries.append(
            entry := JournalEntry(method, path, query, api_key, next(self._numbers))
        )
        return entry

    def was_applied_before(self, retry: JournalEntry, attempts: int) -> bool:
        """Whether one of the attempts that this request repeats had taken effect."""
        same = [
            entry
            for entry in self.entries
            if entry is not retry and (entry.path, entry.body) == (retry.path, retry.body)
        ]
        return any(entry.applied for entry in same[-attempts:])
