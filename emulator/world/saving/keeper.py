"""Keeps a whole world on a shelf, such as a state file, and brings it back.

Records tell of their own changes, and sessions of their events. `Keeper.save` then writes just
what has changed, so its cost does not depend on how much the shelf holds. For the same reason a
session is read back only when something asks for it.

A scenario or a lock declares its records anew at each start. Each saved resource therefore has an
`origin`, a digest of its definition as it was before any client touched it. While the declaration
still has that digest, the saved record stands. Once the declaration has been edited it wins, as
under `--watch`, and takes over what clients had put into the record.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, cast
from weakref import WeakKeyDictionary

from emulator.base.clock import SECOND, Clock, format_time, parse_time
from emulator.base.ids import digest_of
from emulator.base.wire import Json
from emulator.engine.state import Session
from emulator.resources.collection import Collection, R, Record
from emulator.world.saving.kinds import Kind, Written
from emulator.world.saving.objects import Gone, Saved
from emulator.world.saving.resources import RESOURCES
from emulator.world.saving.services import SERVICES
from emulator.world.saving.sessions import SESSIONS, UNDER_WAY
from emulator.world.scenarios.projects import take_over
from emulator.world.world import Setup, World

_WORLD, _DELETED = "world", "deleted_"

_Key = tuple[Kind[Any], str]
"""A kind, and a record's id."""


class Shelf(Protocol):
    """Holds objects by owner, type and id, and gives them in the order of their first write."""

    def read(self, owner: str, type: str | None = None, id: str | None = None) -> list[Saved]: ...

    def ids(self, type: str) -> list[str]: ...

    def creation_times(self, type: str) -> dict[str, str]:
        """By id, the `created_at` of each object of this type that has no owner."""

    def write(self, changes: Sequence[Saved | Gone]) -> None:
        """Make all of the changes, in order, or raise and make none."""


@dataclass
class _Shelved:
    """A record whose parts are on the shelf."""

    record: Record
    growth: Written = field(default_factory=dict)
    is_unclaimed: bool = False
    """The record was read back, and no scenario has declared its id since."""


class Keeper:
    """A keeper makes its world from the shelf. It is the `Backlog` of that world's sessions."""

    def __init__(self, name: str, setup: Setup, shelf: Shelf) -> None:
        self._shelf, clock = shelf, Clock()
        counters = next((each.extra for each in shelf.read("", _WORLD)), None)
        if counters:
            clock.resume(round(counters["advanced_seconds"] * SECOND), parse_time(counters["time"]))
        self.world = world = World(name, setup, clock)
        if counters:
            world.account.ids.counts |= counters["id_counts"]
            world.sessions.chooser.created.update(counters["session_counts"])
        self._shelved: dict[_Key, _Shelved] = {}
        self._changed: dict[_Key, dict[_Key, None]] = {}
        """With the parts of each that have changed, as an ordered set."""
        self._origins = WeakKeyDictionary[Record, str]()
        for kind in (*RESOURCES, *SERVICES, SESSIONS):
            kind.collection(world).watch(partial(self._note, kind))
        self._unread = shelf.creation_times(SESSIONS.type)
        for session_id, created_at in self._unread.items():
            world.sessions.reserve(session_id, parse_time(created_at))
        world.sessions.backlogs.append(self)
        world.runtime.on_change = self._note_session
        self._behind, self._changed = self._changed, {}
        """What the shelf lacks from the start: the records of locks, and edited declarations."""
        for kind in (*RESOURCES, *SERVICES):
            self._read_all(kind)
        self._behind, self._changed = self._behind | self._changed, {}
        self._counted = self._counters()

    def catch_up(self) -> None:
        """Make the changes that a start brings. Otherwise each waits until it is asked for."""
        self._changed |= self._behind
        for session_id in self._shelf.ids(UNDER_WAY):
            self.world.sessions.find(session_id)

    def save(self) -> None:
        """If the shelf raises, the world is ahead of it for good, and must be given up."""
        changes = []
        while self._changed:  # Taking over a saved record changes it once more.
            changed, self._changed = self._changed, {}
            changes += [each for key in changed for each in self._changes(key, changed[key])]
        if changes or self._counters() != self._counted:
            self._counted, world = self._counters(), self.world
            extra = self._counted | {
                "session_counts": world.sessions.chooser.created,
                "time": format_time(max(world.clock.last_stamp, world.clock.now)),
            }
            self._shelf.write([*changes, Saved(_WORLD, "", "", {}, extra)])

    def close(self) -> None:
        """The world is about to end, which needs none of the sessions that are still unread."""
        while self._unread:
            self.world.sessions.discard(self._unread.popitem()[0])

    # Reading

    def ids(self, collection: Collection[Any]) -> Iterable[str]:
        return ()  # Each has a reserved place instead.

    def make(self, collection: Collection[R], record_id: str) -> R | None:
        if record_id not in self._unread:
            return None
        [saved], parts = self._shelf.read("", SESSIONS.type, record_id), self._shelf.read(record_id)
        record = SESSIONS.read_whole(self.world, saved, parts)
        del self._unread[record_id]
        self._put_back(SESSIONS, record)
        return cast(R, record)

    def _read_all(self, kind: Kind[Any]) -> None:
        world, collection = self.world, kind.collection(self.world)
        for record_id in self._shelf.ids(_DELETED + kind.type):
            world.library.forget(collection, record_id)
            self._behind.pop((kind, record_id), None)
            self._changed.pop((kind, record_id), None)
        for saved in self._shelf.read("", kind.type):
            parts = self._shelf.read(saved.id) if kind.part_types else []
            record = kind.read_whole(world, saved, parts)
            if origin := saved.extra.get("origin"):
                self._origins[record] = origin
            if declared := collection.find(saved.id):
                self._claim(kind, record, declared)
            else:
                self._put_back(kind, record).is_unclaimed = bool(origin)

    def _claim(self, kind: Kind[Any], saved: Record, declared: Record) -> None:
        """Merge into the declared record, since its scenario holds on to that very object."""
        if self._origins.get(saved) == self._origins[declared]:
            kind.collection(self.world).discard(declared.id)
            vars(declared).update(vars(saved))
            self._put_back(kind, declared)
        else:
            take_over(saved, declared)
            self._shelved.pop((kind, declared.id), None)
            self._note(kind, declared)
            kind.resume(self.world, declared)

    def _put_back(self, kind: Kind[Any], record: Record) -> _Shelved:
        kind.collection(self.world).put(record)
        shelved = self._shelve(kind, record)
        list(kind.growth(record, shelved.growth))
        self._behind.pop((kind, record.id), None)
        self._changed.pop((kind, record.id), None)
        kind.resume(self.world, record)
        return shelved

    # Following changes

    def _note(self, kind: Kind[Any], record: Record) -> None:
        if kind.is_built_in(record):
            return
        if record not in self._origins and (definition := kind.definition(record)) is not None:
            self._origins[record] = digest_of(definition)
        self._changed.setdefault((kind, record.id), {})

    def _note_part(self, owner: _Key, kind: Kind[Any], record: Record) -> None:
        self._changed.setdefault(owner, {})[kind, record.id] = None

    def _note_session(self, session: Session) -> None:
        self._changed.setdefault((SESSIONS, session.id), {})

    def _shelve(self, kind: Kind[Any], record: Record) -> _Shelved:
        key = kind, record.id
        shelved = self._shelved[key] = _Shelved(record)
        for part in kind.parts:
            part.collection(record).watch(partial(self._note_part, key, part))
        self._changed.pop(key, None)
        return shelved

    # Writing

    def _changes(self, key: _Key, parts: Iterable[_Key]) -> Iterator[Saved | Gone]:
        (kind, record_id), world = key, self.world
        record, shelved = kind.collection(world).peek(record_id), self._shelved.get(key)
        if record is None:
            self._shelved.pop(key, None)
            yield Gone(kind.type, "", record_id)
            yield from (Gone(each, record_id) for each in kind.part_types)
            if world.library.is_deleted(kind.collection(world), record_id):
                yield Saved(_DELETED + kind.type, "", record_id, {}, {})
            return
        if shelved and shelved.is_unclaimed and shelved.record is not record:
            self._claim(kind, shelved.record, record)
            return
        if shelved is None or shelved.record is not record:
            shelved = self._shelve(kind, record)
            yield Gone(_DELETED + kind.type, "", record_id)
            yield from (Gone(each, record_id) for each in kind.part_types)
            yield from kind.write_parts(world, record)
        else:
            yield from self._changed_parts(record, parts)
        saved, origin = kind.write(world, record), self._origins.get(record)
        yield saved._replace(extra=saved.extra | {"origin": origin}) if origin else saved
        yield from kind.growth(record, shelved.growth)

    def _changed_parts(self, owner: Record, parts: Iterable[_Key]) -> Iterator[Saved | Gone]:
        for kind, part_id in parts:
            if (part := kind.collection(owner).peek(part_id)) is None:
                yield Gone(kind.type, owner.id, part_id)
            else:
                yield kind.write(self.world, part, owner.id)

    def _counters(self) -> Json:
        return {
            "advanced_seconds": self.world.clock.advanced / SECOND,
            "id_counts": dict(self.world.account.ids.counts),
        }
