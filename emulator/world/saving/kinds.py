"""What every type of object has in common when it is written out, and read back."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Generic

from emulator.base.wire import Json
from emulator.resources.collection import Collection, R
from emulator.world.saving.objects import Gone, Saved
from emulator.world.world import World

Written = dict[Any, Any]
"""A kind's own notes on how much of a record's growth has been written."""


class Kind(Generic[R]):
    """One type of object. A kind that is part of another has that one's record as its holder."""

    type: ClassVar[str]
    parts: ClassVar[tuple["Kind[Any]", ...]] = ()
    """The kinds of the collections that a record holds, such as a vault's credentials."""
    growth_types: ClassVar[tuple[str, ...]] = ()
    """The types of the objects that `growth` gives."""

    def collection(self, holder: Any) -> Collection[R]:
        raise NotImplementedError

    def is_built_in(self, record: R) -> bool:
        """Whether every world has the record, so that it is never saved."""
        return False

    def shown(self, world: World, record: R) -> Json:
        return record.view()

    def extra(self, world: World, record: R) -> Json:
        return {}

    def content(self, record: R) -> bytes | None:
        return None

    def growth(self, record: R, written: Written) -> Iterable[Saved | Gone]:
        """What is new among the parts that are in no collection, such as a thread's events."""
        return ()

    def definition(self, record: R) -> object:
        """All that a scenario or a lock can say of a record. None if neither can declare one."""
        return None

    def read(self, world: World, saved: Saved) -> R:
        """The record, without its parts and not yet stored."""
        raise NotImplementedError

    def read_growth(self, world: World, record: R, growth: Sequence[Saved]) -> None:
        pass

    def resume(self, world: World, record: R) -> None:
        """Tie a record that has been read back to the rest of the world."""

    @property
    def part_types(self) -> list[str]:
        return [*(part.type for part in self.parts), *self.growth_types]

    def write(self, world: World, record: R, owner: str = "") -> Saved:
        shown, extra = self.shown(world, record), self.extra(world, record)
        return Saved(self.type, owner, record.id, shown, extra, self.content(record))

    def write_parts(self, world: World, record: R) -> Iterator[Saved]:
        for part in self.parts:
            yield from (part.write(world, each, record.id) for each in part.collection(record))

    def write_whole(self, world: World, record: R) -> list[Saved]:
        """The record, and then its parts."""
        growth = (each for each in self.growth(record, {}) if isinstance(each, Saved))
        return [self.write(world, record), *self.write_parts(world, record), *growth]

    def read_whole(self, world: World, saved: Saved, parts: Sequence[Saved]) -> R:
        record = self.read(world, saved)
        for part in self.parts:
            found = (part.read(world, each) for each in parts if each.type == part.type)
            for each in sorted(found, key=attrgetter("created_at")):
                part.collection(record).restore(each)
        self.read_growth(world, record, [each for each in parts if each.type in self.growth_types])
        return record
