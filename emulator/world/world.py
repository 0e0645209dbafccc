"""A world: one account's resources, scenarios, holds and clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from emulator.base.clock import SECOND, Clock, parse_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids
from emulator.base.webhooks import Receiver
from emulator.base.wire import Json
from emulator.engine import scheduler
from emulator.engine.choices import Choices, Quirk
from emulator.engine.state import Runtime
from emulator.resources.account import Account
from emulator.scenario.loading import Source, build
from emulator.scenario.model import Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings
from emulator.schema.common import PageQuery
from emulator.schema.events import UserEvent
from emulator.world.diagnosis.findings import Findings, Observer
from emulator.world.diagnosis.journal import Journal
from emulator.world.diagnosis.selection import Selection
from emulator.world.faults import Faults
from emulator.world.outside.agents import OutsideAgents
from emulator.world.scenarios.catalog import Catalog
from emulator.world.scenarios.declared import with_refusals_as_warnings
from emulator.world.scenarios.library import Library
from emulator.world.services.agent_warnings import AgentWarnings
from emulator.world.services.deployments import DeploymentService
from emulator.world.services.dreams import DreamService
from emulator.world.services.self_hosting import SelfHosting
from emulator.world.services.webhooks import Webhooks
from emulator.world.sessions.collection import Sessions
from emulator.world.sessions.records import SessionRecord
from emulator.world.sessions.watchdog import Watchdog

_END_OF_TIME = parse_time("9000-01-01T00:00:00Z")


@dataclass(frozen=True)
class Setup:
    """What every world of a server starts with."""

    scenarios: tuple[Scenario, ...] = ()
    overrides: Settings = NO_SETTINGS
    defaults: Settings = NO_SETTINGS
    observer: Observer = field(default_factory=Observer)
    webhooks: tuple[Receiver, ...] = ()

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.scenarios)


class World:
    def __init__(self, name: str, setup: Setup, clock: Clock | None = None) -> None:
        self.name, self.setup = name, setup
        self.clock = clock or Clock()
        self.account = Account(name, self.clock, Ids(setup.overrides.seed))
        self.findings = Findings(setup.observer)
        self.journal = Journal()
        self.runtime = Runtime(self.clock, self.findings, listeners=[setup.observer.event])
        self.faults = Faults(self.runtime)
        self.library = Library(
            self.account, self.faults, setup.catalog, setup.defaults, setup.overrides
        )
        self.outside = OutsideAgents(self.account, self.library)
        self.sessions = Sessions(
            self.account, self.library, self.outside, self.faults, self.runtime
        )
        self.watchdog = Watchdog(self.clock, self.findings, setup.observer, self.faults)
        self.webhooks = Webhooks(self.account, self.runtime, self.findings, self.choices_at)
        self.agent_warnings = AgentWarnings(self.account, self.runtime, self.findings, self.outside)
        self.deployments = DeploymentService(self.account, self.sessions, self.findings)
        self.dreams = DreamService(self.account, self.sessions, self.library, self.watchdog)
        self.self_hosting = SelfHosting(self.account, self.sessions)

        self.deployments.follow_projects()
        self.faults.arm(setup.overrides.faults, is_from_setup=True)
        for receiver in setup.webhooks:
            self.webhooks.register(receiver)

    def run(self, steps: int) -> bool:
        """Move the sessions on by at most this many steps. True if more can be taken now."""
        try:
            return scheduler.run(self.runtime, steps)
        except Exception as error:  # In a timer, so any session may now be waiting in vain.
            problem = scheduler.report_bug(self.runtime, error)
            for record in self.sessions:
                scheduler.abandon(record.session, problem)
            return True

    @property
    def is_used(self) -> bool:
        """Whether a client has called this world, or something has failed in it."""
        return bool(self.journal.entries or self.findings.errors)

    def close(self, error: str | None = None) -> None:
        """End every stream. With an `error`, a stream gives that at once, and nothing else."""
        for record in self.sessions:
            for thread in record.session.threads.values():
                thread.log.end()
                for cursor in thread.log.cursors if error else ():
                    cursor.abort(error or "")

    def load(self, scenario: Scenario, overrides: Settings = NO_SETTINGS) -> None:
        self.library.load(scenario, overrides)
        if scenario.project:
            self.deployments.follow_projects()

    def load_chain(
        self,
        chain: list[Source],
        overrides: Settings = NO_SETTINGS,
        *,
        functions_follow: bool = False,
    ) -> Scenario:
        """Build a scenario from its sources, which may refer to what this world has."""
        others = self.outside.needing_no_entry(overrides)
        scenario = build(chain, self.library.scenarios, others, functions_follow=functions_follow)
        scenario = with_refusals_as_warnings(scenario)
        self.load(scenario, overrides)
        return scenario

    def unload(self, name: str) -> None:
        is_lock = name in self.library.projects
        self.library.unload(name if is_lock else self.library.named(name).scenario.name)
        self.deployments.follow_projects()
        self.alert_streams()

    def reload(self, scenario: Scenario) -> None:
        """Load a new version. Stores that are declared as before keep what the client wrote."""
        with self.library.keeping_stores(scenario):
            self.load(scenario)

    def configure(self, overrides: Settings) -> None:
        self.library.configure(overrides)
        self.faults.arm(overrides.faults)
        self.alert_streams()

    def alert_streams(self) -> None:
        """Let the open streams see whether a fault has begun or ended."""
        for record in self.sessions if self.runtime.open_streams else ():
            for thread in record.session.threads.values():
                thread.log.notify()

    def send(self, record: SessionRecord, events: Sequence[UserEvent]) -> list[Json]:
        self.choose_by_message(record, events)
        return self.sessions.send(record, events)

    def choose_by_message(self, record: SessionRecord, events: Sequence[UserEvent]) -> None:
        if loaded := self.sessions.chooser.choose_again(record, events):
            self.sessions.recast(record, loaded)
            self.watchdog.note_new_settings(record)

    def select(self, session: str | None) -> Selection:
        """The sessions with this id or scenario name. None selects the whole world."""
        records = self.sessions.played(session) if session else None
        return Selection(None if records is None else (record.id for record in records))

    def choices_at(self, session_id: str | None) -> Choices:
        """The choices that a request follows: its session's, or else the preferred scenario's."""
        if record := self.sessions.find(session_id or ""):
            return record.session.choices
        loaded = self.library.preferred
        return self.sessions.choices_for(loaded.scenario, self.library.settings(loaded))

    def as_served(self, query: PageQuery, session_id: str | None) -> PageQuery:
        """The service may return a shorter page than was asked for."""
        size = self.choices_at(session_id).quirk(Quirk.PAGE_SIZE)
        # A list by ids is always one page, and a limit that is out of range must still be refused.
        is_cut = 0 < size < query.limit <= 1000 and not getattr(query, "ids", None)
        return query.model_copy(update={"limit": size}) if is_cut else query

    def advance(self, seconds: float) -> int:
        """Move the clock on, and return the time that the clock will then show."""
        if self.clock.now + seconds * SECOND > _END_OF_TIME:
            raise ApiError(hint="the clock cannot be advanced past the year 9000")
        self.clock.advance(seconds)
        return self.clock.now + round(seconds * SECOND)
