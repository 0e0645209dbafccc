"""What acts on a world by itself. Each part is imported and made on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emulator.world.deploying import Deploying
    from emulator.world.dreaming import Dreaming
    from emulator.world.self_hosting import SelfHosting
    from emulator.world.webhooks import Delivery, Webhooks
    from emulator.world.world import World


class Services:
    def __init__(self, world: World) -> None:
        self._world = world
        self.outbox: list[Delivery] = []
        """The webhooks that are due, for the world's driver to take and send."""

    @cached_property
    def deploying(self) -> Deploying:
        from emulator.world.deploying import Deploying

        return Deploying(self._world)

    @cached_property
    def dreaming(self) -> Dreaming:
        from emulator.world.dreaming import Dreaming

        return Dreaming(self._world)

    @cached_property
    def self_hosting(self) -> SelfHosting:
        from emulator.world.self_hosting import SelfHosting

        return SelfHosting(self._world)

    @cached_property
    def webhooks(self) -> Webhooks:
        from emulator.world.webhooks import Webhooks

        return Webhooks(self._world, self.outbox)
