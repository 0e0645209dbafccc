"""The stored resources of one account. What they set in motion is the business of a world."""

import uuid

from emulator.base.clock import Clock
from emulator.base.ids import Ids, derive_id
from emulator.resources.agents import Agents
from emulator.resources.collection import Listener
from emulator.resources.deployments import Deployments
from emulator.resources.environments import Environments
from emulator.resources.files import Files
from emulator.resources.memory_stores import MemoryStores
from emulator.resources.skills import Skills
from emulator.resources.vaults import Vaults


class Account:
    def __init__(self, name: str, clock: Clock, ids: Ids) -> None:
        self.name, self.clock, self.ids = name, clock, ids
        self.workspace_id = derive_id("wrkspc", name)
        self.organization_id = str(uuid.uuid5(uuid.NAMESPACE_OID, self.workspace_id))
        self.listeners: list[Listener] = []
        self.skills = Skills(clock, ids)
        self.agents = Agents(clock, ids, self.listeners, self.skills.find)
        self.environments = Environments(clock, ids, self.listeners)
        self.deployments = Deployments(clock, ids, self.listeners)
        self.files = Files(clock, ids)
        self.memory_stores = MemoryStores(clock, ids, self.listeners)
        self.vaults = Vaults(clock, ids, self.listeners)
