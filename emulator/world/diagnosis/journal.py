"""The API calls that a world has received."""

import itertools
from collections import deque
from dataclasses import dataclass, field
from urllib.parse import unquote

from pydantic_core import from_json

from emulator.base.errors import Where
from emulator.base.text import counted
from emulator.base.wire import Json, check_finite
from emulator.engine.log import Event
from emulator.world.diagnosis.masking import masked, masked_body

MAX_ENTRIES = 1000
MAX_BODY_BYTES = 64 * 1024

_FATES = {
    "eof": "was ended",
    "reset": "was reset",
    "error": "was ended with an error",
    "stall": "stalled",
}


@dataclass(eq=False, slots=True)
class StreamCut:
    """A stream that a fault or an explored plan has ended or stalled."""

    kind: str
    """`eof`, `reset`, `error` or `stall`."""
    cause: Where | None
    """The place of the fault, or the plan's choice."""
    thread_id: str
    last_event: Event | None
    """The last one that this connection delivered."""
    delivered: int
    position: int
    """The cut comes after the events up to this position."""
    has_resumed: bool = False
    """Only a stall can end, when its hold is released."""

    @property
    def fate(self) -> str:
        return _FATES[self.kind]

    def __str__(self) -> str:
        """What happened, as the words that follow "the stream"."""
        when = "before its first event"
        if self.last_event:
            when = f"after {self.last_event.type} ({counted(self.delivered, 'event')} delivered)"
        return f"{self.fate} {when}{', and later went on' if self.has_resumed else ''}"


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
    fault_effect: str = ""
    """What that fault did beyond a status, such as "delayed the reply by 5 s"."""
    is_answered: bool = False
    cuts: tuple[StreamCut, ...] = ()
    """For a stream. All but the last are stalls."""

    @property
    def outcome(self) -> str:
        """The status, or the word for having none."""
        return str(self.status or ("dropped" if self.is_answered else "waiting"))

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

    @property
    def count(self) -> int:
        """The requests so far, those that the journal no longer holds included."""
        return self.entries[-1].number if self.entries else 0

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
