"""The resources that the worlds of one test run leave to each other.

Applications create their agents once and keep the ids, but each test has a world of its own. So
what clients created in a world is kept when the world ends, and another world of the run gets a
copy at the moment that it looks the id up. What happens to a copy is never kept.

A seed makes every world count through the same ids, so a kept id could come to mean two things.
In a run, a seeded id therefore also follows from what is created, and two resources that share an
id began alike. Of such twins the run keeps the latest, until one is relied on; from then on, new
resources pass over that id.
"""

import json
import re
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

from emulator.base import limits
from emulator.base.errors import ApiError
from emulator.resources.collection import Collection, R
from emulator.world.saving.kinds import Kind
from emulator.world.saving.objects import Saved, to_text
from emulator.world.saving.resources import RESOURCES
from emulator.world.world import World

_RUN_KEY = re.compile("emu-run-([A-Za-z0-9]+)-")
_ID = re.compile("[a-z]+_01[0-9A-Za-z]{22}")
_BYTES_PER_ENTRY = 500
_FORGOTTEN_REMEMBERED = 200_000

_Key = tuple[str, str]
"""A run, and a resource's id."""


class _Kept(NamedTuple):
    """A resource with its parts. As text it is compact, and no world can change it."""

    text: str
    contents: list[bytes | None]

    @classmethod
    def of(cls, objects: Iterable[Saved]) -> "_Kept":
        objects = list(objects)
        return cls(to_text([each[:-1] for each in objects]), [each.content for each in objects])

    @property
    def size(self) -> int:
        return _BYTES_PER_ENTRY + len(self.text) + sum(len(each or b"") for each in self.contents)

    def objects(self) -> list[Saved]:
        pairs = zip(json.loads(self.text), self.contents, strict=True)
        return [Saved._make([*fields, content]) for fields, content in pairs]


class Inheritance:
    """What a server keeps for all its runs."""

    def __init__(self) -> None:
        self._heirs: dict[str, dict[World, Heir]] = {}
        """The live worlds of each run."""
        self._spare = OrderedDict[_Key, _Kept]()
        """What nothing has asked for, which is most of it. The oldest is forgotten first."""
        self._relied_on = OrderedDict[_Key, _Kept]()
        """What was kept on purpose or has been inherited, the most recently used last."""
        self._forgotten = OrderedDict[_Key, None]()
        self._size = 0

    def begin(self, world: World) -> None:
        if run := _run_of(world):
            self._heirs.setdefault(run, {})[world] = Heir(self, run, world)

    def keep(self, world: World) -> list[str]:
        """Keep what has been created in the world as it is now, and return the ids."""
        heir = self._heir(world, "keep its resources")
        return [each for each in heir.created if self._keep(heir, each, is_relied_on=True)]

    def make_current(self, world: World) -> None:
        heir = self._heir(world, "be made current")
        heir.is_current = True
        self._heirs[heir.run][world] = self._heirs[heir.run].pop(world)  # The latest comes last.

    def key_for(self, key: str, default: str) -> str:
        """The key of the world that serves an API request. A subprocess may outlast its own."""
        found = _RUN_KEY.match(key)
        heirs = self._heirs.get(found[1], {}) if found else {}
        if not key.endswith("-current") and any(world.name == key for world in heirs):
            return key
        if found and default.startswith(found[0]):  # Under pytest, which runs one test at a time.
            return default
        return next((world.name for world in reversed(heirs) if heirs[world].is_current), key)

    def end(self, world: World) -> None:
        if (run := _run_of(world)) is None:
            return
        heir = self._heirs[run].pop(world)
        if not self._heirs[run]:
            del self._heirs[run]
        for record_id in heir.created:
            self._keep(heir, record_id, is_relied_on=record_id in heir.lent)

    def is_relied_on(self, run: str, record_id: str) -> bool:
        return (run, record_id) in self._relied_on

    def is_forgotten(self, run: str, record_id: str) -> bool:
        return (run, record_id) in self._forgotten

    def find(self, run: str, record_id: str) -> _Kept | None:
        key = run, record_id
        if key in self._relied_on:
            self._relied_on.move_to_end(key)
            return self._relied_on[key]
        for sibling in reversed(self._heirs.get(run, {}).values()):
            if kept := sibling.written(record_id):
                sibling.lent.add(record_id)
                return kept
        if kept := self._spare.pop(key, None):
            self._relied_on[key] = kept
        return kept

    def _heir(self, world: World, purpose: str) -> "Heir":
        if (run := _run_of(world)) is None:
            hint = f"only a world of a run can {purpose}; use a key like emu-run-RUN-NAME"
            raise ApiError(hint=hint)
        return self._heirs[run][world]

    def _keep(self, heir: "Heir", record_id: str, *, is_relied_on: bool) -> bool:
        """False if the client has deleted the resource."""
        key = heir.run, record_id
        if key in self._relied_on:
            return True
        if (kept := heir.written(record_id)) is None:
            return False
        if twin := self._spare.pop(key, None):
            self._size -= twin.size
        if kept.size > limits.KEPT_BYTES:  # Making room for it would cost all the others.
            self._forget(key)
            return True
        (self._relied_on if is_relied_on else self._spare)[key] = kept
        self._forgotten.pop(key, None)
        self._size += kept.size
        while self._size > limits.KEPT_BYTES:
            oldest, dropped = (self._spare or self._relied_on).popitem(last=False)
            self._size -= dropped.size
            self._forget(oldest)
        return True

    def _forget(self, key: _Key) -> None:
        self._forgotten[key] = None
        if len(self._forgotten) > _FORGOTTEN_REMEMBERED:
            self._forgotten.popitem(last=False)


class Heir:
    """One world of a run. It is a `Backlog` of the world's collections that adds to no list."""

    def __init__(self, inheritance: Inheritance, run: str, world: World) -> None:
        self._inheritance, self.run, self._world = inheritance, run, world
        self.is_current = False
        """The latest such world of a run serves the keys of the run that have no world."""
        self.created: dict[str, None] = {}
        """The ids that the world has given to resources, as an ordered set."""
        self.lent: set[str] = set()
        """Those of the created ids that a sibling has inherited while this world lives."""
        self._inherited: set[str] = set()
        self._kinds: dict[str, Kind[Any]] = {}
        """By the prefix of their ids."""
        for kind in RESOURCES:
            collection = kind.collection(world)
            self._kinds[collection.prefix] = kind
            collection.backlogs.append(self)
        world.account.ids.claim = self._claim

    def written(self, record_id: str) -> _Kept | None:
        """A resource that was created here, as it is now."""
        if record_id not in self.created:
            return None
        kind = self._kinds[_prefix(record_id)]
        record = kind.collection(self._world).find(record_id)
        return None if record is None else _Kept.of(kind.write_whole(self._world, record))

    def ids(self, collection: Collection[Any]) -> Iterable[str]:
        return ()

    def make(self, collection: Collection[R], record_id: str) -> R | None:
        # An id that the world has had before belongs to a resource that its client has deleted.
        if self._has_had(record_id) or _prefix(record_id) != collection.prefix:
            return None
        if (kept := self._inheritance.find(self.run, record_id)) is None:
            if self._inheritance.is_forgotten(self.run, record_id):
                raise ApiError(
                    str(collection.not_found(record_id)),
                    status=404,
                    hint=f"an earlier test created {record_id}, but it has been forgotten: a "
                    f"server keeps at most {limits.KEPT_BYTES // 2**20} MiB for later tests; "
                    "create it in this test, or have earlier tests delete their large files",
                )
            return None
        self._inherited.add(record_id)
        saved, *parts = kept.objects()
        kind: Kind[R] = self._kinds[collection.prefix]
        kind.resume(self._world, record := kind.read_whole(self._world, saved, parts))
        self._inherit_all(_ID.findall(kept.text))
        return record

    def _inherit_all(self, referred_to: Iterable[str]) -> None:
        for record_id in referred_to:
            kind = self._kinds.get(_prefix(record_id))
            if kind and not self._inheritance.is_forgotten(self.run, record_id):
                kind.collection(self._world).find(record_id)

    def _has_had(self, record_id: str) -> bool:
        return record_id in self.created or record_id in self._inherited

    def _claim(self, record_id: str) -> bool:
        if self._has_had(record_id) or self._inheritance.is_relied_on(self.run, record_id):
            return False
        self.created[record_id] = None
        return True


def _run_of(world: World) -> str | None:
    found = _RUN_KEY.match(world.name)
    return found[1] if found else None


def _prefix(record_id: str) -> str:
    return record_id.partition("_")[0]
