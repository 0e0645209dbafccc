"""The work queue of one self-hosted environment. An item has the id of its session.

    queued --ack--> starting --heartbeat--> active --stop--> stopping --force--> stopped

A lease begins with the first heartbeat, so an item that gets none stays `starting`. One that runs
out puts an active item back in the queue, and ends a stop that no worker has confirmed.
"""

from dataclasses import dataclass, field

from emulator.base.clock import SECOND, Clock, Timer, format_optional_time, format_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids, is_well_formed
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record, patched_metadata
from emulator.schema.work import HeartbeatQuery

_LEASE_SECONDS = 300
_WORKER_SEEN_SECONDS = 30


class StaleHeartbeatError(ApiError):
    def __init__(self, lease: Json) -> None:
        super().__init__(
            "Heartbeat precondition failed: expected_last_heartbeat does not match",
            status=412,
            code="heartbeat_precondition_failed",
        )
        self._lease = lease

    def view(self) -> Json:
        view = super().view()
        view["details"]["current_state"] = self._lease
        return view


@dataclass(eq=False, kw_only=True)
class Work(Record):
    environment_id: str
    metadata: dict[str, str] = field(default_factory=dict)
    state: str = "queued"
    polled_at: int | None = None
    claim: int | None = None
    """The stamp of the poll that last handed the item out."""
    acknowledged_at: int | None = None
    heartbeat_at: int | None = None
    stop_requested_at: int | None = None
    stopped_at: int | None = None
    ttl_seconds: int = _LEASE_SECONDS
    expiry: Timer | None = None

    @property
    def is_live(self) -> bool:
        return self.state not in ("stopping", "stopped")

    def view(self) -> Json:
        return {
            "acknowledged_at": format_optional_time(self.acknowledged_at),
            "actor": None,
            "created_at": format_time(self.created_at),
            "data": {"id": self.id, "type": "session"},
            "environment_id": self.environment_id,
            "id": self.id,
            "latest_heartbeat_at": format_optional_time(self.heartbeat_at),
            "metadata": self.metadata,
            "secret": None,
            "started_at": format_time(self.created_at),
            "state": self.state,
            "stop_requested_at": format_optional_time(self.stop_requested_at),
            "stopped_at": format_optional_time(self.stopped_at),
            "type": "work",
        }

    def lease(self, *, extended: bool) -> Json:
        return {
            "last_heartbeat": format_optional_time(self.heartbeat_at),
            "lease_extended": extended,
            "state": self.state,
            "ttl_seconds": self.ttl_seconds,
        }


class WorkQueue(Collection[Work]):
    noun, prefix = "work item", "sesn"
    null_at_end = True

    def __init__(self, clock: Clock, ids: Ids, environment_id: str) -> None:
        super().__init__(clock, ids)
        self._environment_id = environment_id
        self._queued: dict[str, Work] = {}
        """Oldest first, so that a poll does not pass over all that has ever been served."""
        self._workers_seen: dict[str, int] = {}

    def not_found(self, record_id: str) -> ApiError:
        if is_well_formed(self.prefix, record_id):
            return super().not_found(record_id)
        return ApiError(f"Invalid work ID format: {record_id}")

    def enqueue(self, session_id: str, at: int) -> None:
        work = Work(
            id=session_id, created_at=at, updated_at=at, environment_id=self._environment_id
        )
        if earlier := self.find(session_id):
            self.stop(earlier, force=True)
            work.metadata = earlier.metadata
        self._queued[session_id] = self.add(work)

    def restore(self, record: Work) -> None:
        """A lease begins anew, since no worker could renew it while the server was down."""
        self.put(record)
        if record.state in ("active", "stopping"):
            self._renew(record)
        elif record.state == "queued":
            self._queued[record.id] = record

    def note_worker(self, worker_id: str) -> None:
        self._workers_seen[worker_id] = self.clock.now

    def next_offer(self, reclaim_older_than_ms: int) -> Work | None:
        reclaim_until = self.clock.now - reclaim_older_than_ms * 1000
        queued = self._queued.values()
        return next((w for w in queued if not w.polled_at or w.polled_at <= reclaim_until), None)

    def poll(self, reclaim_older_than_ms: int) -> Work | None:
        if work := self.next_offer(reclaim_older_than_ms):
            work.polled_at, work.claim = self.clock.now, self.clock.stamp()
        return work

    def update(self, work: Work, metadata: dict[str, str | None]) -> Work:
        work.metadata = patched_metadata(work.metadata, metadata, code="invalid_metadata")
        return work

    def ack(self, work: Work) -> Work:
        if work.state != "queued":
            raise ApiError(f"Work item {work.id} is {work.state}, not queued.", status=409)
        del self._queued[work.id]
        work.state, work.acknowledged_at = "starting", self.clock.stamp()
        return work

    def heartbeat(self, work: Work, query: HeartbeatQuery) -> Json:
        if live := work.is_live:
            last = format_optional_time(work.heartbeat_at) or "NO_HEARTBEAT"
            if query.expected_last_heartbeat not in (None, last):
                raise StaleHeartbeatError(work.lease(extended=False))
            if work.state == "queued":
                self.ack(work)
            work.state, work.heartbeat_at = "active", self.clock.stamp()
            work.ttl_seconds = query.desired_ttl_seconds or _LEASE_SECONDS
            self._renew(work)
        lease = work.lease(extended=live)
        return lease | {"last_heartbeat": lease["last_heartbeat"] or "", "type": "work_heartbeat"}

    def stop(self, work: Work, *, force: bool) -> Work:
        if work.state == "stopped":
            return work
        self._queued.pop(work.id, None)
        if work.expiry is None:
            self._renew(work)  # No worker may confirm this stop, so it too ends with a lease.
        work.state = "stopping"
        work.stop_requested_at = work.stop_requested_at or self.clock.stamp()
        if force:
            self._end(work)
        return work

    def stats(self) -> Json:
        queued, since = self._queued.values(), self.clock.now - _WORKER_SEEN_SECONDS * SECOND
        pending = sum(work.polled_at is not None for work in queued)
        oldest = min((work.created_at for work in queued), default=None)
        return {
            "depth": len(queued) - pending,
            "oldest_queued_at": format_optional_time(oldest),
            "pending": pending,
            "type": "work_queue_stats",
            "workers_polling": sum(at >= since for at in self._workers_seen.values()),
        }

    def _renew(self, work: Work) -> None:
        if work.expiry:
            work.expiry.cancel()
        work.expiry = self.clock.after(work.ttl_seconds, lambda: self._lapse(work))

    def _lapse(self, work: Work) -> None:
        if work.is_live:
            self.enqueue(work.id, self.clock.stamp())
        else:
            self._end(work)

    def _end(self, work: Work) -> None:
        if work.expiry:
            work.expiry.cancel()
        work.state, work.stopped_at = "stopped", self.clock.stamp()
