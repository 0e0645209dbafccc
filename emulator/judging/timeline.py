"""A world's requests and the events of all its threads, in the order in which they happened."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

from emulator.base.wire import Json, encode
from emulator.engine.state import Session
from emulator.world.diagnosis.masking import masked
from emulator.world.world import World

_ID = re.compile(r"(?<![a-z])([a-z]+)_01[1-9A-HJ-NP-Za-km-z]{22}")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
# Their token counts are estimates, and their cost depends on how long the session has run.
_UNSTEADY_EVENTS = ("span.model_request_start", "span.model_request_end", "session.usage")


def timeline(world: World, session: str | None) -> list[Json]:
    """Requests without a session are left out if one is named."""
    placed = [each for record in world.sessions.played(session) for each in _events(record.session)]
    for entry in world.select(session).requests(world.journal.entries):
        placed.append((entry.position, {"session": entry.session_id, "request": entry.view()}))
    return [row for _, row in sorted(placed, key=itemgetter(0))]  # At a tie, the event came first.


def normalized(rows: list[Json]) -> list[Json]:
    """The same in every run: no times, no polling, and ids that are numbered as they appear."""
    rows = list(filter(_is_steady, rows))
    mentions = Counter(found[0] for found in _ID.finditer(encode(rows).decode()))
    numbers: dict[str, dict[str, int]] = {}

    def trimmed(event: Json) -> Json:
        # Without the ids that nothing refers to, one more event does not renumber all the rest.
        unwanted = ["processed_at"] + (["id"] if mentions[str(event.get("id"))] == 1 else [])
        return {key: value for key, value in event.items() if key not in unwanted}

    def numbered(found: re.Match[str]) -> str:
        seen = numbers.setdefault(found[1], {})
        return f"{found[1]}_{seen.setdefault(found[0], len(seen) + 1)}"

    rows = [row | {"event": trimmed(row["event"])} if "event" in row else row for row in rows]
    # People commit this timeline, so a secret in an event is masked as one in a request is.
    rows = masked(rows)
    return list(_rewritten(rows, lambda text: _TIME.sub("<time>", _ID.sub(numbered, text))))


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {rewrite(key): _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value


def _events(session: Session) -> Iterator[tuple[int, Json]]:
    """A child's event shares its position with the primary's copy, and takes that one's place."""
    threads = session.threads.values()
    origins = {
        event.position: (thread, event) for thread in threads for event in thread.log.history
    }
    for position, (thread, event) in origins.items():
        place = {"session": session.id, "thread": thread.name, "thread_id": thread.id}
        yield position, place | {"event": event.data}


def _is_steady(row: Json) -> bool:
    if "event" in row:
        return row["event"]["type"] not in _UNSTEADY_EVENTS
    name = row["request"]["name"] or ""
    return name.endswith(".stream") or not (
        row["request"]["method"] == "GET" or name.endswith(".heartbeat")
    )
