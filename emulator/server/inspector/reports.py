"""A report: the inspector as one HTML file, with worlds inside in place of a server.

A world is captured as what the feed would say of it, so the page reads both in the same way.
"""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emulator.base.clock import format_time, real_time
from emulator.base.text import printable
from emulator.base.wire import Json, encode
from emulator.engine.state import Session
from emulator.server.inspector import assets, rows
from emulator.server.inspector.session_state import session_state
from emulator.server.inspector.world_state import surroundings, world_state
from emulator.world.diagnosis.masking import masked, masked_body
from emulator.world.sessions.records import SessionRecord
from emulator.world.world import World

_DOCTYPE = "<!doctype html>\n"
_FIRST_LINES = f"{_DOCTYPE}<!-- A report of the Managed Agents emulator -->\n"
MOST_WORLDS = 50
_LONGEST_NAME = 120
_READ_ONLY_PARTS = ("findings", "identity", "sessions")


class ReportError(Exception):
    """The report cannot be written at that path."""


@dataclass(frozen=True)
class Finding:
    """A failure that the report lists, with the run that shows it."""

    id: str
    title: str
    text: str
    worlds: Sequence[Json]
    """What `capture` has made of the run's worlds."""
    position: int | None = None
    """The clock's position when the run's first choice fired, if it had one."""
    session_id: str | None = None


def capture(world: World) -> Json:
    """The world at this moment, as plain JSON with its secrets masked. It outlives the world."""
    played = world.sessions.played()
    state = world_state(world, played[-1] if played else None)
    wanted = {each["id"] for each in state["sessions"]}
    wanted |= {each["session_id"] for each in state["findings"]}
    captured = {
        "requests": rows.requests(world.journal, 0),
        "sessions": [_session(world, record) for record in played if record.id in wanted],
        "world": {part: state[part] for part in _READ_ONLY_PARTS} | surroundings(world, None),
    }
    api_keys = {entry.api_key for entry in world.journal.entries} - {world.name}
    return {"name": world.name, **masked_body(captured, "", *api_keys)}


def render(title: str, worlds: Sequence[Json], findings: Sequence[Finding] = ()) -> str:
    """The HTML. `worlds` are captured ones that belong to no finding."""
    report = {
        "findings": [_finding(each) for each in findings],
        "saved_at": format_time(real_time()()),
        "title": masked(title),
        "worlds": worlds,
    }
    data = encode(report).decode().replace("<", "\\u003c")  # So no text can end the element.
    page = assets.standalone_page(f'<script type="application/json" id="report">{data}</script>')
    return _FIRST_LINES + page.removeprefix(_DOCTYPE)


def of_run(title: str, worlds: Sequence[World], failure: str = "") -> str:
    """The HTML for a run that was not explored. `failure` says why it failed, if it has."""
    captured = [capture(world) for world in worlds[:MOST_WORLDS]]
    if len(worlds) > MOST_WORLDS:
        title += f" (only {MOST_WORLDS} of the worlds)"
    if not failure:
        return render(title, captured)
    return render(title, [], [Finding("", "The failure", failure, captured)])


def file_name(test: str) -> str:
    """A name that any file system takes. Its digest tells apart tests whose words are the same."""
    words = "-".join(re.findall(r"\w+", masked(test), re.ASCII))[-_LONGEST_NAME:].lstrip("-")
    return f"{words or 'test'}-{hashlib.sha256(encode(test)).hexdigest()[:10]}.html"


def check_target(path: Path) -> None:
    """Refuse a path that holds anything but a report. Call it before a long run, too."""
    try:
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                is_free = file.read(len(_FIRST_LINES)) in ("", _FIRST_LINES)
        else:
            is_free = not path.exists()
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None
    if not is_free:
        raise _cannot_write(path, "it exists, and is not a report")
    if blocking := next((each for each in path.parents if each.is_file()), None):
        raise _cannot_write(path, f"{blocking} is not a folder")


def write(path: Path, html: str) -> None:
    """Whole or not at all. Missing folders are made, and a link is followed."""
    check_target(path)
    target = path.resolve()
    draft = target.with_name(f".report-{secrets.token_hex(8)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(html.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error.strerror) from None


def _cannot_write(path: Path, reason: str | None) -> ReportError:
    return ReportError(printable(f"cannot write the report {path}: {reason}"))


def _session(world: World, record: SessionRecord) -> Json:
    return {
        "rows": _all_rows(record.session),
        "session": session_state(world, record) | {"turns": []},  # Nobody can play them.
        "surroundings": surroundings(world, record),
    }


def _all_rows(session: Session) -> list[Json]:
    found: list[Json] = []
    while more := rows.events(session, int(found[-1]["position"]) if found else 0):
        found += more
    return found


def _finding(finding: Finding) -> Json:
    return {
        **masked({"id": finding.id, "text": finding.text, "title": finding.title}),
        "position": None if finding.position is None else str(finding.position),
        "session_id": finding.session_id,
        "worlds": finding.worlds,
    }
