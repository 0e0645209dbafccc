"""Sessions as a resource, around the engine's sessions."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from emulator.base.clock import Clock, format_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids, is_well_formed
from emulator.base.wire import Json
from emulator.engine import budgets, endings, inputs, routing, views
from emulator.engine.state import Session, Thread
from emulator.resources import definitions, rosters
from emulator.resources.collection import Collection, Listener, Record, patched_metadata
from emulator.resources.paging import Listing
from emulator.schema.agents import AgentOverrides
from emulator.schema.common import Order, PageQuery
from emulator.schema.events import UserEvent
from emulator.schema.sessions import SessionListQuery, SessionUpdate, ThreadListQuery
from emulator.world.lags import HistoryLag, StatusLag
from emulator.world.library import Loaded
from emulator.world.sandbox import Sandbox

_DELETED_KEPT = 20


@dataclass(eq=False, kw_only=True)
class SessionRecord(Record):
    session: Session
    loaded: Loaded
    sandbox: Sandbox
    environment_id: str
    title: str | None
    metadata: dict[str, str]
    deployment_id: str | None = None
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
            "resources": [resource.view() for resource in self.sandbox.attached],
            "status": session.status,
            "title": self.title,
            "type": "session",
            "updated_at": format_time(max(self.updated_at, session.updated_at)),
            "vault_ids": self.sandbox.vault_ids,
        }

    def send(self, events: Sequence[UserEvent]) -> list[Json]:
        return inputs.send(self.session, [self.sandbox.with_rubric_text(each) for each in events])

    def thread(self, thread_id: str) -> Thread:
        if not is_well_formed("sthr", thread_id):
            raise ApiError(f"Invalid thread ID: {thread_id}")
        if thread_id not in self.session.threads:
            raise ApiError(f"Thread not found: {thread_id}", status=404)
        return self.session.threads[thread_id]

    def page_of_events(
        self, thread: Thread, query: PageQuery, order: Order = "asc", types: Sequence[str] = ()
    ) -> Json:
        events = history = thread.log.history
        if self.session.settings.quirks.history_lag:
            lag = self.history_lags.setdefault(thread, HistoryLag())
            events = lag.read(thread, first_page=query.page is None)
        if len(events) == len(history):
            thread.log.note_listed()
            # Time filters compare `processed_at`, which a queued event does not have.
            if thread.is_primary and self.session.queue and query.period() == (None, None):
                events = events + self.session.queue
        listing = Listing(f"{thread.id}/events", events, attrgetter("position"))
        page = listing.page(query, order, lambda event: not types or event.type in types)
        return page.view(attrgetter("data"))

    def page_of_threads(self, query: ThreadListQuery) -> Json:
        threads = list(self.session.threads.values())
        listing = Listing(f"{self.id}/threads", threads, attrgetter("created_at"))
        page = listing.page(
            query, "asc", lambda t: not query.statuses or t.status in query.statuses
        )
        return page.view(views.thread_view)


class Sessions(Collection[SessionRecord]):
    noun, prefix, kind = "session", "sesn", "session"
    two_way = True

    def __init__(self, clock: Clock, ids: Ids, listeners: Sequence[Listener]) -> None:
        super().__init__(clock, ids, listeners)
        self._deleted: deque[Session] = deque(maxlen=_DELETED_KEPT)

    def played(self) -> list[Session]:
        """For a test to inspect: all sessions, even those that the client has cleaned up."""
        sessions = [*self._deleted, *(record.session for record in self)]
        return sorted(sessions, key=lambda session: session.primary.created_at)

    def update(self, record: SessionRecord, params: SessionUpdate) -> SessionRecord:
        self.check_modifiable(record)
        session = record.session
        if params.sent("vault_ids"):
            raise ApiError("Updating vault_ids is not yet supported.")
        budget = session.budget
        if params.sent("budget"):
            budget = params.budget.dump() if params.budget else None
            budgets.check_change(session, budget)
        agent = session.agent
        if params.agent and params.agent.model_fields_set:
            endings.check_no_open_run(session.open_runs, "the session's agent cannot be updated")
            if session.status != "idle":
                raise ApiError("Cannot update the agent of a session while it is running.")
            sent = {key: getattr(params.agent, key) for key in params.agent.model_fields_set}
            agent = definitions.replaced(agent, AgentOverrides.model_construct(**sent))
            agent = rosters.with_copies_updated(agent)
        title = params.title if params.sent("title") else record.title
        metadata = patched_metadata(record.metadata, params.metadata)

        before = record.view()
        after = {"agent": agent, "budget": budget, "title": title, "metadata": metadata}
        if changed := {key: value for key, value in after.items() if value != before[key]}:
            session.primary.agent, record.title, record.metadata = agent, title, metadata
            shown = {key: value for key, value in changed.items() if value != {}}
            event = routing.publish(session.primary, {"type": "session.updated", **shown})
            record.updated_at = event.position
            budgets.change(session, budget)
        return record

    def archive(self, record: SessionRecord) -> SessionRecord:
        endings.archive_session(record.session, record.status_lag.read(record.session))
        return super().archive(record)

    def delete(self, record: SessionRecord) -> None:
        endings.delete_session(record.session, record.status_lag.read(record.session))
        record.sandbox.delete_files()
        self.remove(record)
        self._deleted.append(record.session)

    def filtered_page(self, query: SessionListQuery) -> Json:
        def keep(record: SessionRecord) -> bool:
            agent, status = record.session.agent, record.session.status
            return (
                query.agent_id in (None, agent["id"])
                and (query.agent_id is None or query.agent_version in (None, agent["version"]))
                and (not query.statuses or status in query.statuses)
                and (query.include_archived or status != "terminated")
                and query.deployment_id in (None, record.deployment_id)
                and (not query.memory_store_id or record.sandbox.has_store(query.memory_store_id))
            )

        return self.page(query, query.order, keep)
