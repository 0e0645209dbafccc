"""A world: one account's resources, scenarios, holds and clock."""

import uuid
from dataclasses import dataclass, field
from functools import cached_property, reduce

from emulator.base.clock import SECOND, Clock, parse_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids, derive_id
from emulator.base.webhooks import Receiver
from emulator.engine import pauses, scheduler
from emulator.engine.state import Runtime
from emulator.resources.agents import Agents
from emulator.resources.collection import Listener
from emulator.resources.environments import Environments
from emulator.scenario.model import Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings, layer
from emulator.world.declared import declare
from emulator.world.faults import Faults
from emulator.world.findings import Findings, Observer
from emulator.world.journal import Journal
from emulator.world.library import Library, Loaded, nothing_loaded
from emulator.world.services import Services
from emulator.world.sessions import Sessions
from emulator.world.storage import Storage
from emulator.world.watchdog import Watchdog

_END_OF_TIME = parse_time("9000-01-01T00:00:00Z")


@dataclass(frozen=True)
class Setup:
    """What every world of a server starts with."""

    scenarios: tuple[Scenario, ...] = ()
    overrides: Settings = NO_SETTINGS
    defaults: Settings = NO_SETTINGS
    observer: Observer = field(default_factory=Observer)
    webhooks: tuple[Receiver, ...] = ()


class World:
    def __init__(self, name: str, setup: Setup, clock: Clock | None = None) -> None:
        self.name, self.setup = name, setup
        self.clock = clock or Clock()
        self.ids = Ids(setup.overrides.seed)
        self.overrides = setup.overrides
        self.findings = Findings(setup.observer)
        self.journal = Journal()
        self.runtime = Runtime(self.clock, self.findings)
        self.runtime.listeners.append(setup.observer.event)
        self.library = Library()
        self.faults = Faults(self.runtime)
        self.faults.arm(setup.overrides.faults)
        self.watchdog = Watchdog(self.clock, self.findings, setup.observer, self.faults)
        self.listeners: list[Listener] = []
        self.agents = Agents(self.clock, self.ids, self.listeners)
        self.environments = Environments(self.clock, self.ids, self.listeners)
        self.sessions = Sessions(self.clock, self.ids, self.listeners)
        self.storage = Storage(self.clock, self.ids, self.listeners)
        self.services = Services(self)
        for receiver in setup.webhooks:
            self.services.webhooks.register(receiver)
        for scenario in setup.scenarios:
            self.load(scenario)

    @cached_property
    def workspace_id(self) -> str:
        return derive_id("wrkspc", self.name)

    @cached_property
    def organization_id(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, self.workspace_id))

    def run(self, steps: int) -> bool:
        """Move the sessions on by at most this many steps. True if more can be taken now."""
        return scheduler.run(self.runtime, steps)

    def close(self) -> None:
        for record in self.sessions:
            for thread in record.session.threads.values():
                thread.log.end()

    def load(self, scenario: Scenario, overrides: Settings = NO_SETTINGS) -> None:
        declared = declare(scenario, self.agents, self.environments, self.storage)
        self.library.unload(scenario.name)
        for name in scenario.holds:
            pauses.close(self.runtime, name)
        self.faults.arm(layer(scenario.document, overrides).faults, scenario.name)
        self.activate(Loaded(scenario, overrides, declared))

    def activate(self, loaded: Loaded) -> None:
        self.library.prefer(loaded)
        self.ids.seed = self.settings(loaded).seed

    def configure(self, overrides: Settings) -> None:
        self.overrides = layer(self.overrides, overrides)
        if overrides.seed is not None:
            self.ids.seed = overrides.seed
        self.faults.arm(overrides.faults)
        self.alert_streams()

    def alert_streams(self) -> None:
        """Let the open streams see whether a fault has begun or ended."""
        for record in self.sessions if self.faults.armed else ():
            for thread in record.session.threads.values():
                thread.log.notify()

    def scenario_at(self, session_id: str | None) -> Loaded:
        """The scenario that a request follows: its session's, or else the preferred one."""
        if record := self.sessions.find(session_id or ""):
            return record.loaded
        return next(reversed(self.library.loaded.values()), None) or nothing_loaded()

    def settings(self, loaded: Loaded) -> Settings:
        layers = [loaded.scenario.document, self.overrides, loaded.overrides]
        return reduce(layer, layers, self.setup.defaults)

    def advance(self, seconds: float) -> int:
        """Move the clock on, and return the time that it will show."""
        if self.clock.now + seconds * SECOND > _END_OF_TIME:
            raise ApiError(hint="the clock cannot be advanced past the year 9000")
        self.clock.advance(seconds)
        return self.clock.now + round(seconds * SECOND)

    def delete_environment(self, environment_id: str, *, force: bool) -> None:
        self.environments.get(environment_id)  # Its sessions may have outlived it.
        here = (record for record in self.sessions if record.environment_id == environment_id)
        if not force and (active := sum(bool(record.session.running) for record in here)):
            raise ApiError(
                f"Environment has {active} active sessions. Use force=true to delete anyway.",
                status=409,
            )
        self.library.delete(self.environments, environment_id)
