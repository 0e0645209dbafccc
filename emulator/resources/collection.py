"""Lookup, paging, archiving and metadata: what every resource has in common."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast

from emulator.base.clock import Clock, format_optional_time, format_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.paging import BAD_CURSOR, Listing
from emulator.schema.common import ArchivableQuery, Order, PageQuery

_created_at = attrgetter("created_at")


@dataclass(eq=False, kw_only=True)
class Record:
    id: str
    created_at: int
    updated_at: int
    archived_at: int | None = None
    watcher: "Watcher | None" = field(default=None, init=False, repr=False)

    if not TYPE_CHECKING:  # A type checker would take this as leave to set any name.

        def __setattr__(self, name: str, value: object) -> None:
            """No rule has to remember to report a change, so none can be missed in saving."""
            self.__dict__[name] = value
            if self.watcher:
                self.watcher(self)

    def view(self) -> Json:
        return {
            "id": self.id,
            "created_at": format_time(self.created_at),
            "updated_at": format_time(self.updated_at),
            "archived_at": format_optional_time(self.archived_at),
        }


R = TypeVar("R", bound=Record)
Listener = Callable[[str, Record], None]
"""Told of each change under the name that a webhook gives it, such as `agent.archived`."""

Watcher = Callable[[Record], None]
"""Told whenever a record is stored or discarded, or one of its fields is set."""


class Backlog(Protocol):
    """Records that count as stored, but are made only when they are first asked for."""

    def ids(self, collection: "Collection[Any]") -> Iterable[str]: ...

    def make(self, collection: "Collection[R]", record_id: str) -> R | None: ...


class Collection(Generic[R]):
    """A subclass adds one resource's rules. It checks a request whole, then applies it."""

    noun: ClassVar[str]
    prefix: ClassVar[str]
    kind: ClassVar[str] = ""
    """What listeners know these records as."""
    two_way: ClassVar[bool] = False
    null_at_end: ClassVar[bool] = False
    bad_cursor: ClassVar[str] = BAD_CURSOR

    def __init__(self, clock: Clock, ids: Ids, listeners: Sequence[Listener] = ()) -> None:
        self.clock, self.ids, self.listeners = clock, ids, listeners
        self.backlogs: list[Backlog] = []
        self._watcher: Watcher | None = None
        self._by_id: dict[str, R] = {}
        self._by_age: list[R] = []
        self._reserved: dict[str, R] = {}
        """What stands in `_by_age` for records that are not made yet. See `reserve`."""

    def __iter__(self) -> Iterator[R]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._listed())

    def birth(self, record_id: str | None = None, *, like: object = None) -> Json:
        """The `Record` fields of a new record. `like` defines one that other worlds may inherit."""
        if record_id is None and like is not None:
            record_id = self.ids.new_for(self.prefix, like)
        now = self.clock.stamp()
        return {"id": record_id or self.ids.new(self.prefix), "created_at": now, "updated_at": now}

    def add(self, record: R) -> R:
        self.put(record)
        self.announce("created", record)
        return record

    def touch(self, record: R, change: str = "updated") -> None:
        record.updated_at = self.clock.stamp()
        self.announce(change, record)

    def remove(self, record: R) -> None:
        self.discard(record.id)
        self.announce("deleted", record)

    def announce(self, change: str, record: R) -> None:
        for listener in self.listeners:
            listener(f"{self.kind}.{change}", record)

    def put(self, record: R) -> None:
        """Store the record in place of any other with its id. Like `discard`, it is no event."""
        if self.peek(record.id) is not record:
            self.discard(record.id)
            self._by_id[record.id] = record
            self._by_age.insert(self._index(record), record)
            record.watcher = self._watcher

    def reserve(self, record_id: str, created_at: int) -> None:
        """Give a backlog's record its place, so that a page makes only those that it meets."""
        place = cast(R, Record(id=record_id, created_at=created_at, updated_at=created_at))
        self._reserved[record_id] = place
        self._by_age.insert(self._index(place), place)

    def watch(self, watcher: Watcher) -> None:
        """The watcher is told at once of the records that are stored already."""
        self._watcher = watcher
        for record in self._by_age:
            record.watcher = watcher

    def restore(self, record: R) -> None:
        """Store a record that has been saved. Records come oldest first."""
        self.put(record)

    def discard(self, record_id: str) -> None:
        if record := self._by_id.pop(record_id, None) or self._reserved.pop(record_id, None):
            # A record that another world made may be exactly as old as one of this world's.
            del self._by_age[self._by_age.index(record, self._index(record))]
            record.watcher = None  # A stale record may yet be changed, and must not speak then.
            if self._watcher:
                self._watcher(record)

    def peek(self, record_id: str) -> R | None:
        """The record if it is stored, without asking a backlog."""
        return self._by_id.get(record_id)

    def find(self, record_id: str) -> R | None:
        record = self._by_id.get(record_id)
        for backlog in self.backlogs:
            if record is None and (record := backlog.make(self, record_id)):
                self.put(record)
        return record

    def get(self, record_id: str) -> R:
        if (record := self.find(record_id)) is None:
            raise self.not_found(record_id)
        return record

    def not_found(self, record_id: str) -> ApiError:
        return ApiError(f"{self.noun.capitalize()} {record_id} not found.", status=404)

    def archive(self, record: R) -> R:
        if record.archived_at is None:
            record.archived_at = record.updated_at = self.clock.stamp()
            self.announce("archived", record)
        return record

    def check_modifiable(self, record: R, code: str | None = None) -> None:
        if record.archived_at is not None:
            raise ApiError(f"Cannot modify archived {self.noun}", code=code)

    def page(
        self,
        query: PageQuery,
        order: Order = "desc",
        keep: Callable[[R], bool] = lambda _: True,
        view: Callable[[R], Json] = lambda record: record.view(),
    ) -> Json:
        hide_archived = isinstance(query, ArchivableQuery) and not query.include_archived
        listing = Listing(
            self.noun, self._listed(), _created_at, self.two_way, self.null_at_end, self.bad_cursor
        )

        def is_shown(place: R) -> bool:
            record = self._made(place)
            return not (hide_archived and record.archived_at) and keep(record)

        return listing.page(query, order, is_shown).view(lambda place: view(self._made(place)))

    def _made(self, place: R) -> R:
        return self._by_id.get(place.id) or self.get(place.id)

    def _all(self) -> list[R]:
        for record_id in list(self._reserved):
            self.find(record_id)
        return self._listed()

    def _listed(self) -> list[R]:
        for backlog in self.backlogs:
            for record_id in backlog.ids(self):
                self.find(record_id)
        return self._by_age

    def _index(self, record: R) -> int:
        return bisect_left(self._by_age, record.created_at, key=_created_at)


def patched_metadata(
    current: Mapping[str, str], patch: Mapping[str, str | None] | None, code: str | None = None
) -> dict[str, str]:
    """A string sets its key and null deletes it. The limits apply to the result."""
    merged = {**current, **(patch or {})}
    metadata = {key: value for key, value in merged.items() if value is not None}
    problem = None
    if len(metadata) > 16:
        problem = f"metadata map would have {len(metadata)} entries, exceeding the maximum of 16"
    for key, value in metadata.items():
        if not 1 <= len(key) <= 64:
            problem = f"key {quoted(key)} must be 1 to 64 characters long"
        elif len(value) > 512:
            problem = f"the value of {quoted(key)} exceeds the maximum of 512 characters"
    if problem:
        raise ApiError(f"invalid metadata: {problem}", code=code)
    return metadata
