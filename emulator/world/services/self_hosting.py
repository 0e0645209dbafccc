"""What ties sessions to the work queues, and what the keys of workers may do."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.ids import worker_key
from emulator.base.wire import encode
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.resources.account import Account
from emulator.resources.collection import Record
from emulator.resources.work import Work, WorkQueue
from emulator.world.sessions.collection import Sessions
from emulator.world.sessions.records import SessionRecord

# The beginnings of the names of the routes that each kind of key can call.
_EITHER = (
    "environments.work.ack",
    "environments.work.heartbeat",
    "environments.work.stop",
    "sessions.events.",
    "sessions.retrieve",
    "skills.versions.download",
    "skills.versions.list",
    "skills.versions.retrieve",
)
_ENVIRONMENT_KEY = (*_EITHER, *(f"environments.work.{each}" for each in ("list", "poll", "stats")))
_SESSIONS_TOKEN = (*_EITHER, "memory_stores.memories.")
_MEMORY_WRITES = [f"memory_stores.memories.{each}" for each in ("create", "update", "delete")]


@dataclass(frozen=True)
class Grant:
    environment_id: str
    session_id: str | None = None
    """Set for the sessions token of one work item, and not for an environment key."""


class SelfHosting:
    def __init__(self, account: Account, sessions: Sessions) -> None:
        self._account, self._sessions = account, sessions
        self._queues: dict[str, WorkQueue] = {}
        self._keys: dict[Grant, str] = {}
        self._grants: dict[str, Grant] = {}
        account.listeners.append(self._on_change)
        sessions.runtime.listeners.append(self._on_event)

    def queue(self, environment_id: str) -> WorkQueue:
        if not self._account.environments.get(environment_id).is_self_hosted:
            raise ApiError(f"Environment {environment_id} is not a self-hosted environment.")
        return self._queue(environment_id)

    def environment_key(self, environment_id: str) -> str:
        self.queue(environment_id)
        return self._key(Grant(environment_id))

    def secret(self, work: Work) -> str:
        token = self._key(Grant(work.environment_id, work.id))
        return base64.urlsafe_b64encode(encode({"sessions_token": token})).decode()

    def authorize(self, key: str, route_name: str, path: Mapping[str, str]) -> None:
        """Refuse what a worker's key cannot do. `path` holds the ids in the request's path."""
        if (grant := self._grants.get(key)) is None:
            hint = "this key was issued before its world was reset, or by another server"
            raise ApiError("OAuth access token has been revoked.", status=401, hint=hint)
        kind = "a work item's sessions token" if grant.session_id else "an environment key"
        if not route_name.startswith(_SESSIONS_TOKEN if grant.session_id else _ENVIRONMENT_KEY):
            hint = f"{kind} cannot call {route_name or 'this route'}"
            raise ApiError("Authentication failed", status=401, hint=hint)
        if not self._covers(grant, path):
            hint = f"this is {kind} for {grant.session_id or grant.environment_id}"
            raise ApiError("Token not authorized for this resource", status=403, hint=hint)
        if route_name in _MEMORY_WRITES and self._store_access(grant, path) == "read_only":
            hint = f"{grant.session_id} has this memory store attached as read_only"
            raise ApiError("Token not authorized for this resource", status=403, hint=hint)

    def session_of(self, key: str) -> str | None:
        """The session on whose behalf an authorized key acts, if it is a sessions token."""
        return self._grants[key].session_id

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
            self._keys[grant], self._grants[key] = key, grant
        return self._keys[grant]

    def _queue(self, environment_id: str) -> WorkQueue:
        if environment_id not in self._queues:
            account = self._account
            self._queues[environment_id] = WorkQueue(account.clock, account.ids, environment_id)
        return self._queues[environment_id]

    def _on_change(self, change: str, record: Record) -> None:
        if isinstance(record, SessionRecord) and record.session.self_hosted:
            queue = self._queue(record.environment_id)
            if change == "session.created":
                queue.enqueue(record.id, record.created_at)
            elif change == "session.deleted":
                queue.stop(queue.get(record.id), force=True)

    def _on_event(self, thread: Thread, event: Event) -> None:
        """A session that its worker has left needs a new one when it has something to do."""
        if event.type not in ("session.status_running", "user.message"):
            return
        record = self._sessions.find(thread.session.id)
        if record and record.session.self_hosted:
            queue = self._queue(record.environment_id)
            if queue.get(record.id).state in ("stopping", "stopped"):
                queue.enqueue(record.id, self._account.clock.stamp())
