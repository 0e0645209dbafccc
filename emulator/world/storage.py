"""The collections that most tests never touch. Each is imported and made on first use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from emulator.base.clock import Clock
from emulator.base.ids import Ids
from emulator.resources.collection import Listener

if TYPE_CHECKING:
    from emulator.resources.files import Files
    from emulator.resources.memory_stores import MemoryStores
    from emulator.resources.skills import Skills
    from emulator.resources.vaults import Vaults


class Storage:
    def __init__(self, clock: Clock, ids: Ids, listeners: Sequence[Listener]) -> None:
        self._clock, self._ids, self._listeners = clock, ids, listeners

    @cached_property
    def files(self) -> Files:
        from emulator.resources.files import Files

        return Files(self._clock, self._ids)

    @cached_property
    def memory_stores(self) -> MemoryStores:
        from emulator.resources.memory_stores import MemoryStores

        return MemoryStores(self._clock, self._ids, self._listeners)

    @cached_property
    def skills(self) -> Skills:
        from emulator.resources.skills import Skills

        return Skills(self._clock, self._ids)

    @cached_property
    def vaults(self) -> Vaults:
        from emulator.resources.vaults import Vaults

        return Vaults(self._clock, self._ids, self._listeners)
