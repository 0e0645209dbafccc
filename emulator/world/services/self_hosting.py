"""The work queues of self-hosted sessions, and the routes that workers' keys may call."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.ids import digest_of, worker_key
from emulator.base.wire import encode
from emulator.engine.log import Event
from emulator.engine.state import Call, Thread
from emulator.resources.account import Account
from emulator.resources.collection import Collection, Record
from emulator.resources.work import Work, WorkQueue
from emulator.world.sessions.collection import Sessions
from emulator.world.sessions.records import SessionRecord

# The beginnings of the names of the routes that each kind of key can call.
_WORKER_ROUTES = (
    "environments.work.ack",
    "environments.work.heartbeat",
    "environments.work.stop",
    "sessions.events.",
    "sessions.retrieve",
    "skills.versions.download",
    "skills.versions.list",
    "skills.versions.retrieve",
)
_ENVIRONMENT_KEY_ROUTES = (
    *_WORKER_ROUTES,
    *(f"environments.work.{each}" for each in ("list", "poll", "stats")),
)
_SESSIONS_TOKEN_ROUTES = (*_WORKER_ROUTES, "memory_stores.memories.")
_EVENTS_WITH_WORK = ("session.status_running", "user.interrupt", "user.message")
_ANSWERS = ("user.custom_tool_result", "user.tool_confirmation", "user.tool_result")
_MEMORY_WRITES = [f"memory_stores.memories.{each}" for each in ("create", "update", "delete")]


@dataclass(frozen=True)
class Grant:
    """The environment, or the one work item, that a worker's key gives access to."""

    environment_id: str
    session_id: str | None = None
    """The work item of a sessions token. An environment key has none."""
    claim: int | None = None
    """A sessions token lasts as long as this claim of the item does."""


@dataclass(eq=False, kw_only=True)
class IssuedKey(Record):
    """A worker's key. The record's id is the key's digest, so that a state file holds no key."""

    grant: Grant


@dataclass(eq=False, kw_only=True)
class EnvironmentWork(Record):
    """An environment's work items. The record has the environment's id."""

    queue: WorkQueue


class SelfHosting:
    def __init__(self, account: Account, sessions: Sessions) -> None:
        self._account, self._sessions = account, sessions
        self.queues = Collection[EnvironmentWork](account.clock, account.ids)
        self.keys = Collection[IssuedKey](account.clock, account.ids)
        self._keys: dict[Grant, str] = {}
        account.listeners.append(self._on_change)
        sessions.runtime.listeners.append(self._on_event)

    def queue(self, environment_id: str, *, status_if_cloud: int = 404) -> WorkQueue:
        if not self._account.environments.get(environment_id).is_self_hosted:
            text = f"Environment {environment_id} is not a self-hosted environment."
            raise ApiError(text, status=status_if_cloud)
        return self._queue(environment_id)

    def check_deletable(self, environment_id: str) -> None:
        """Whether an environment, of either kind, can be deleted without `force`."""
        self_hosted = self._account.environments.get(environment_id).is_self_hosted
        if self_hosted and any(work.is_live for work in self._queue(environment_id)):
            raise ApiError(
                "Cannot delete self-hosted environment with work in the queue. Either archive the "
                "environment first to allow the queue to drain, or use force=true to delete "
                "immediately.",
                status=409,
            )
        active = sum(
            record.archived_at is None if self_hosted else bool(record.session.running)
            for record in self._sessions
            if record.environment_id == environment_id
        )
        if active:
            raise ApiError(
                f"Environment has {active} active sessions. Use force=true to delete anyway.",
                status=409,
            )

    def environment_key(self, environment_id: str) -> str:
        self.queue(environment_id, status_if_cloud=400)
        return self._key(Grant(environment_id))

    def secret(self, work: Work) -> str:
        token = self._key(Grant(work.environment_id, work.id, work.claim))
        return base64.urlsafe_b64encode(encode({"sessions_token": token})).decode()

    def authorize(
        self, key: str, route_name: str, path: Mapping[str, str], *, is_bearer: bool
    ) -> None:
        """Refuse what a worker's key cannot do. `path` holds the ids in the request's path."""
        if not is_bearer:
            hint = "a worker's key is no API key; send it as a bearer token (`auth_token` in SDKs)"
            raise ApiError("invalid x-api-key", status=401, hint=hint)
        if (issued := self.keys.find(digest_of(key))) is None:
            hint = "this key was issued before its world was reset, or by another server"
            raise ApiError("OAuth access token has been revoked.", status=401, hint=hint)
        if ending := self._end_of_claim(grant := issued.grant):
            hint = f"this sessions token is for the work item {grant.session_id}, which {ending}"
            raise ApiError("OAuth access token has been revoked.", status=401, hint=hint)
        kind = "a work item's sessions token" if grant.session_id else "an environment key"
        if not route_name.startswith(
            _SESSIONS_TOKEN_ROUTES if grant.session_id else _ENVIRONMENT_KEY_ROUTES
        ):
            hint = f"{kind} cannot call {route_name or 'this route'}"
            raise ApiError("Token not authorized for this resource", status=403, hint=hint)
        if not self._covers(grant, path):
            hint = f"this is {kind} for {grant.session_id or grant.environment_id}"
            raise ApiError("Token not authorized for this resource", status=403, hint=hint)
        if route_name in _MEMORY_WRITES and self._store_access(grant, path) == "read_only":
            hint = f"{grant.session_id} has this memory store attached as read_only"
            raise ApiError("Token not authorized for this resource", status=403, hint=hint)

    def session_of(self, key: str) -> str | None:
        """The session on whose behalf an authorized key acts, if it is a sessions token."""
        return self.keys.get(digest_of(key)).grant.session_id

    def _end_of_claim(self, grant: Grant) -> str | None:
        if grant.session_id is None:
            return None
        work = self._queue(grant.environment_id).get(grant.session_id)
        if work.claim != grant.claim:
            return "has gone to another worker" if work.claim else "is back in the queue"
        return "is stopped" if work.state == "stopped" else None

    def _store_access(self, grant: Grant, path: Mapping[str, str]) -> str | None:
        own = self._sessions.find(grant.session_id or "")
        return own.sandbox.store_access(path["store_id"]) if own else None

    def _covers(self, grant: Grant, path: Mapping[str, str]) -> bool:
        if "store_id" in path:
            return self._store_access(grant, path) is not None
        session_id = path.get("session_id") or path.get("work_id")
        if grant.session_id and session_id not in (None, grant.session_id):
            return False
        record = self._sessions.find(path.get("session_id", ""))
        environment_id = record.environment_id if record else path.get("environment_id")
        return environment_id in (None, grant.environment_id)

    def _key(self, grant: Grant) -> str:
        if grant not in self._keys:
            key = worker_key(self._account.ids.new("key"), self._account.name)
            self._keys[grant] = key
            self.keys.put(IssuedKey(**self.keys.birth(digest_of(key)), grant=grant))
        return self._keys[grant]

    def _queue(self, environment_id: str) -> WorkQueue:
        if self.queues.find(environment_id) is None:
            queue = WorkQueue(self._account.clock, self._account.ids, environment_id)
            self.queues.put(EnvironmentWork(**self.queues.birth(environment_id), queue=queue))
        return self.queues.get(environment_id).queue

    def _on_change(self, change: str, record: Record) -> None:
        if isinstance(record, SessionRecord) and record.session.self_hosted:
            queue = self._queue(record.environment_id)
            if change == "session.created":
                queue.enqueue(record.id, record.created_at)
            elif change == "session.deleted":
                queue.stop(queue.get(record.id), force=True)

    def _on_event(self, thread: Thread, event: Event) -> None:
        """A session that its worker has left needs a new one when it has something to do."""
        session = thread.session
        if not session.self_hosted:
            return
        calls = thread.open_calls if event.type in _ANSWERS else ()
        has_work = event.type in _EVENTS_WITH_WORK or any(map(_awaits_worker, calls))
        if has_work and (record := self._sessions.find(session.id)):
            queue = self._queue(record.environment_id)
            if not queue.get(record.id).is_live:
                queue.enqueue(record.id, self._account.clock.stamp())


def _awaits_worker(call: Call) -> bool:
    return call.lacks_answer and call.needed_answer == "user.tool_result"
