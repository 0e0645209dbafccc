"""What a user has saved of one session: files of events, and perhaps the session's object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from emulator.base import models
from emulator.base.errors import ScenarioError, Where
from emulator.base.text import canonical
from emulator.base.wire import Json
from emulator.histories.events import RECEIVED, REQUIRED, Event, cleaned, parse_event
from emulator.histories.reading import read_values

SUFFIXES = (".json", ".jsonl", ".ndjson", ".sse")

_NOT_HISTORY = ("event_start", "event_delta", "ping")


@dataclass
class Export:
    files: list[list[Event]] = field(default_factory=list)
    """Each with its oldest event first."""
    session: Json = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    """By the agent's name."""

    @classmethod
    def of(cls, files: Iterable[Iterable[tuple[Any, Where]]], start: Where) -> "Export":
        export = cls()
        for values in files:
            export._add(values)
        if not any(event.type in REQUIRED for events in export.files for event in events):
            raise ScenarioError.at(start, "holds no events of a session")
        return export

    def _add(self, values: Iterable[tuple[Any, Where]]) -> None:
        events = []
        for data, where in values:
            if isinstance(data, dict) and data.get("type") in ("session", "session_thread"):
                described = cleaned(data, where)
                self.models.update(_models(described.get("agent")))
                self.session = described if data["type"] == "session" else self.session
            elif (event := parse_event(data, where)).type not in _NOT_HISTORY:
                events.append(event)
        if events:
            self.files.append(_oldest_first(events))


def read_export(paths: Sequence[Path]) -> Export:
    """A folder stands for the files in it and below it."""
    files = [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
    if not files:
        raise ScenarioError.at(Where(str(paths[0]), 0), f"holds no {', '.join(SUFFIXES)} file")
    return Export.of(map(read_values, files), Where(str(files[0])))


def by_session(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Files are one session. So is each folder, unless all its histories are in other folders."""
    if not all(path.is_dir() for path in paths):
        yield list(paths)
        return
    for folder in paths:
        files = _files_in(folder)
        if not files or any(file.parent == folder for file in files):
            yield [folder]
        else:
            below = {folder / file.relative_to(folder).parts[0] for file in files}
            yield from by_session(sorted(below))


def _files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    visible = (p for p in found if not any(n.startswith(".") for n in p.relative_to(folder).parts))
    return sorted(path for path in visible if path.is_file())


def _oldest_first(events: list[Event]) -> list[Event]:
    times = [event.processed_at for event in events if event.processed_at]
    steps = list(pairwise(times))
    if sum(a > b for a, b in steps) > sum(a < b for a, b in steps):
        events.reverse()
    latest = max(times, default=None)
    for event in reversed([each for each in events if each.processed_at]):
        if event.type != RECEIVED or event.processed_at == latest:
            break
        event.is_unread = True
    return events


def _models(value: object) -> Iterator[tuple[str, str]]:
    """Those of an agent and of its roster, whatever type that has."""
    if isinstance(value, dict):
        name, model = value.get("name"), value.get("model")
        model = model.get("id") if isinstance(model, dict) else model
        if isinstance(name, str) and isinstance(model, str) and models.is_known(model):
            yield canonical(name), model
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _models(item)
