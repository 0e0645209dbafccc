"""One session as the API shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from emulator.base.clock import SECOND, format_time
from emulator.base.errors import ApiError
from emulator.base.ids import is_well_formed
from emulator.base.wire import Json
from emulator.engine import inputs, views
from emulator.engine.choices import Quirk
from emulator.engine.features.patience import Patience
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread
from emulator.resources.collection import Record
from emulator.resources.paging import Listing
from emulator.scenario.model import Scenario
from emulator.scenario.settings import Settings
from emulator.schema.common import Order, PageQuery, Status
from emulator.schema.events import UserEvent
from emulator.schema.sessions import ThreadListQuery
from emulator.world.sessions.sandbox import Sandbox

_LONGEST_LAG = 2 * SECOND


@dataclass
class StatusLag:
    """A status that trails the truth for a count of reads. A span of time would be flaky."""

    changes_seen: int = 0
    left: int = 0

    def catch_up(self, session: Session) -> None:
        self.changes_seen, self.left = session.lifecycle.changes, 0

    def read(self, session: Session) -> Status:
        if self.changes_seen != session.lifecycle.changes:
            self.changes_seen = session.lifecycle.changes
            self.left = session.choices.quirk(Quirk.STATUS_LAG)
        if not self.left or session.status == "terminated":
            return session.status
        self.left -= 1
        return session.lifecycle.previous


@dataclass
class HistoryLag:
    """Lists that lack the newest events, for a count of reads but never for more than a moment.

    The documented way to reconnect is to open the stream and then list, so the lag hides nothing
    from before a stream opened. Nor does it hide what the client itself has sent.
    """

    shown: int = 0
    lagged: int = 0
    """The lists that have lagged since the history had this `length`."""
    length: int = 0

    def catch_up(self, thread: Thread) -> None:
        self.shown, self.lagged = len(thread.log.history), 0

    def read(self, thread: Thread, *, first_page: bool) -> list[Event]:
        """The history less its latest model request, unless a list has already shown more."""
        history = thread.log.history
        if first_page and self.shown < len(history):
            if self.length != len(history):
                self.length, self.lagged = len(history), 0
            if self.lagged < thread.session.choices.quirk(Quirk.HISTORY_LAG):
                self.lagged += 1
                self.shown = self._first_hidden(history, thread.session.clock.now - _LONGEST_LAG)
            else:
                self.catch_up(thread)
        return history[: self.shown]

    def _first_hidden(self, history: list[Event], settled_at: int) -> int:
        for index in reversed(range(self.shown, len(history))):
            event = history[index]
            if event.position < settled_at or event.type.startswith("user."):
                return index + 1
            if event.type == "span.model_request_start":
                return index
        return self.shown


@dataclass(eq=False, kw_only=True)
class SessionRecord(Record):
    session: Session
    scenario: Scenario
    settings: Settings
    sandbox: Sandbox
    environment_id: str
    title: str | None
    metadata: dict[str, str]
    deployment_id: str | None = None
    nth: int = 0
    """The session's number among those of its agent."""
    earlier_scenario: str | None = None
    """What a restored session played before the restart. None once it has had a new message."""
    status_lag: StatusLag = field(default_factory=StatusLag)
    history_lags: dict[Thread, HistoryLag] = field(default_factory=dict)

    def read(self) -> Json:
        return self.view() | {"status": self.status_lag.read(self.session)}

    def view(self) -> Json:
        session = self.session
        return {
            **super().view(),
            **views.session_state(session),
            **({"deployment_id": self.deployment_id} if self.deployment_id else {}),
            "agent": session.agent,
            "environment_id": self.environment_id,
            "metadata": self.metadata,
            "resources": [resource.view() for resource in self.sandbox.resources],
            "status": session.status,
            "title": self.title,
            "type": "session",
            "updated_at": format_time(max(self.updated_at, session.lifecycle.updated_at)),
            "vault_ids": self.sandbox.vault_ids,
        }

    def send(self, events: Sequence[UserEvent]) -> list[Json]:
        return inputs.send(self.session, [self.sandbox.with_rubric_text(each) for each in events])

    def note_stream(self, thread: Thread) -> None:
        if self.session.choices.quirk(Quirk.HISTORY_LAG):
            self.history_lags.setdefault(thread, HistoryLag()).catch_up(thread)

    def thread(self, thread_id: str) -> Thread:
        if not is_well_formed("sthr", thread_id):
            raise ApiError(f"Invalid thread ID: {thread_id}")
        if not (thread := self.session.threads.get(thread_id)) or not thread.kind.is_public:
            raise ApiError(f"Thread not found: {thread_id}", status=404)
        return thread

    def page_of_events(
        self,
        thread: Thread,
        query: PageQuery,
        order: Order = "asc",
        types: Sequence[str] = (),
        *,
        of_session: bool = False,
    ) -> Json:
        events = history = thread.log.history
        if self.session.choices.quirk(Quirk.HISTORY_LAG):
            lag = self.history_lags.setdefault(thread, HistoryLag())
            events = lag.read(thread, first_page=query.page is None)
        is_whole = len(events) == len(history)
        if is_whole or thread.log.cursors:  # What a lag hides is on the open streams.
            self.session.feature(Patience).note_listed(thread)
        # Time filters compare `processed_at`, which a queued event does not have.
        if thread.is_primary and query.period() == (None, None):
            queued = views.queued_events(self.session, with_reports=of_session and is_whole)
            events = events + queued if queued else events
        listing = Listing(f"{thread.id}/events", events, attrgetter("position"))
        page = listing.page(query, order, lambda event: not types or event.type in types)
        self.session.runtime.on_delivery(thread, page.items, "list")
        return page.view(attrgetter("data"))

    def page_of_threads(self, query: ThreadListQuery) -> Json:
        threads = [each for each in self.session.threads.values() if each.kind.is_public]
        listing = Listing(f"{self.id}/threads", threads, attrgetter("created_at"))
        page = listing.page(
            query, "asc", lambda t: not query.statuses or t.status in query.statuses
        )
        return page.view(views.thread_view)
