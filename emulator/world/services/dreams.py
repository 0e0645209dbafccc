"""The course of a dream: its output store, the session that works on it, and its end.

A dream takes a step when a client retrieves it, or else after a few seconds. A poller thus sees
every status, and need not wait for any.
"""

from contextlib import suppress
from functools import cache, partial

from emulator.base.errors import OWN_WORDS, ApiError
from emulator.base.wire import text_blocks
from emulator.engine import inputs
from emulator.engine.features.patience import Patience
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.resources.account import Account
from emulator.resources.dreams import Dream, Dreams
from emulator.schema.agents import AgentCreate
from emulator.schema.dreams import DreamCreate, DreamStatus
from emulator.schema.environments import EnvironmentCreate
from emulator.schema.events import UserInterrupt
from emulator.schema.memory_stores import MemoryStoreCreate
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate
from emulator.schema.tools import BUILT_IN_TOOLSET
from emulator.world.scenarios.library import Library, LoadedScenario, built_in
from emulator.world.sessions.collection import Sessions
from emulator.world.sessions.records import SessionRecord
from emulator.world.sessions.watchdog import Watchdog

AGENT_NAME = "dream"
_STEP_SECONDS = 5


@cache
def _default_scenario() -> LoadedScenario:
    return built_in(AGENT_NAME, AGENT_NAME, ["think", {"say": "The memories are in order."}])


class DreamService:
    def __init__(
        self, account: Account, sessions: Sessions, library: Library, watchdog: Watchdog
    ) -> None:
        self._account, self._sessions = account, sessions
        self._library, self._watchdog = library, watchdog
        self.collection = Dreams(account.clock, account.ids)
        self._running: dict[Dream, SessionRecord] = {}
        """The session of each dream that is running."""
        sessions.runtime.listeners.append(self._on_event)

    def create(self, params: DreamCreate) -> Dream:
        dream = self.collection.create(params, self._check_inputs)
        self._step_later(dream)
        return dream

    def cancel(self, dream: Dream) -> Dream:
        if dream.ended_at is None:
            self._end(dream, "canceled")
        elif dream.status != "canceled":
            raise ApiError(f"Cannot cancel a dream that is {dream.status}.")
        return dream

    def resume(self, dream: Dream) -> None:
        """Follow a saved dream. A dream that was running has lost its session's turn."""
        if dream.status == "pending":
            self._step_later(dream)
        elif dream.status == "running":
            self._account.clock.after(0, partial(self._fail_after_restart, dream))

    def note_read(self, dream: Dream) -> None:
        """To poll a dream is to poll its session."""
        if record := self._running.get(dream):
            self._watchdog.note_read(record)
            record.session.feature(Patience).note_read(record.session.primary)

    def step(self, dream: Dream) -> Dream:
        if dream.ended_at is not None:
            return dream
        store = self._account.memory_stores.find(dream.store_id)
        if store is None or store.archived_at is not None:
            problem = f"memory store {dream.store_id} was archived or deleted"
            self._fail(dream, "input_memory_store_unavailable", problem)
        elif gone := [each for each in dream.session_ids if not self._sessions.find(each)]:
            self._fail(dream, "input_session_unavailable", f"session {gone[0]} was deleted")
        elif dream.status == "pending":
            self._start(dream)
        else:
            self._follow(dream, self._running[dream])
        return dream

    def _fail_after_restart(self, dream: Dream) -> None:
        if record := self._sessions.find(dream.session_id or ""):
            self._running[dream] = record
        self._fail(dream, "internal_error", f"{OWN_WORDS}the server stopped during the dream")

    def _check_inputs(self, store_id: str, session_ids: list[str]) -> None:
        if self._account.memory_stores.get(store_id).archived_at is not None:
            raise ApiError(f"memory store {store_id} is archived")
        for session_id in session_ids:
            self._sessions.get(session_id)

    def _step_later(self, dream: Dream) -> None:
        def step() -> None:
            self.step(dream)

        self._account.clock.after(_STEP_SECONDS, step)

    def _on_event(self, thread: Thread, event: Event) -> None:
        if event.type in ("session.status_idle", "session.status_terminated"):
            for dream, record in self._running.items():
                if record.session is thread.session:
                    self._step_later(dream)

    def _start(self, dream: Dream) -> None:
        output_id = dream.store_id if dream.in_place else self._copy(dream.store_id)
        try:
            record = self._running[dream] = self._new_session(dream, output_id)
        except ApiError as error:
            self._fail(dream, "internal_error", str(error))
        else:
            dream.status, dream.session_id = "running", record.id
            self._step_later(dream)

    def _copy(self, store_id: str) -> str:
        stores = self._account.memory_stores
        source = stores.get(store_id)
        copy = stores.create(parse(MemoryStoreCreate, source.fields))
        for memory in source.memories:
            copy.memories.create(memory.path, memory.content, actor=None)
        return copy.id

    def _new_session(self, dream: Dream, output_id: str) -> SessionRecord:
        """A dream's agent and environment are the service's own, so no list shows them."""
        account = self._account
        tools = [{"type": BUILT_IN_TOOLSET}]
        definition = {"name": AGENT_NAME, "model": dream.params.model.id, "tools": tools}
        agent = account.agents.build(parse(AgentCreate, definition), None, account.agents.find)
        environment = account.environments.build(EnvironmentCreate(name=AGENT_NAME), None)
        task = text_blocks(dream.params.instructions or "Consolidate the memories.")
        body = {
            "agent": agent.id,
            "environment_id": environment.id,
            "initial_events": [{"type": "user.message", "content": task}],
            "resources": [{"type": "memory_store", "memory_store_id": output_id}],
        }
        params = parse(SessionCreate, body)
        snapshot = agent.for_session(params.agent, account.agents.find)
        return self._sessions.start(params, self._scenario(), snapshot, environment)

    def _scenario(self) -> LoadedScenario:
        """Only an entry named "dream" scripts a dream, since "*" is meant for other messages."""
        for scenario in self._library.with_entry(AGENT_NAME, has_match=False):
            if scenario.key_for(AGENT_NAME) == AGENT_NAME:
                return self._library.named(scenario.name)
        return _default_scenario()

    def _follow(self, dream: Dream, record: SessionRecord) -> None:
        _take_progress(dream, record)
        session = record.session
        if session.status == "terminated":
            self._fail(dream, "internal_error", "the dream's session was terminated")
        elif session.status == "idle" and not session.open_calls:
            reason = (session.primary.lifecycle.stop_reason or {}).get("type")
            if reason == "end_turn":
                self._end(dream, "completed")
            else:
                self._fail(dream, "internal_error", f"the dream's session stopped with {reason}")

    def _fail(self, dream: Dream, error_type: str, message: str) -> None:
        dream.error = {"message": message, "type": error_type}
        self._end(dream, "failed")

    def _end(self, dream: Dream, status: DreamStatus) -> None:
        if record := self._running.pop(dream, None):
            # The client may have ended or deleted this session itself.
            with suppress(ApiError):
                if record.session.running or record.session.open_calls:
                    inputs.send(record.session, [UserInterrupt(type="user.interrupt")])
                if self._sessions.find(record.id):
                    record.status_lag.catch_up(record.session)  # Only a client's view lags.
                    self._sessions.archive(record)
            _take_progress(dream, record)
        dream.status, dream.ended_at = status, self._account.clock.stamp()


def _take_progress(dream: Dream, record: SessionRecord) -> None:
    usage, store = record.session.usage, next(iter(record.sandbox.resources))
    dream.outputs = [{"memory_store_id": store.fields["memory_store_id"], "type": "memory_store"}]
    dream.usage = {
        "cache_creation_input_tokens": usage.cache_creation,
        "cache_read_input_tokens": usage.cache_read,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
    }
