"""The webhooks that a world owes, their receivers and their retries. The driver sends them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from emulator.base.clock import format_time
from emulator.base.errors import ApiError
from emulator.base.text import quoted, suggest
from emulator.base.webhooks import Receiver
from emulator.base.wire import Json, encode
from emulator.engine.choices import Choices, Quirk
from emulator.engine.features.budgets import BUDGET_REACHED, Budget
from emulator.engine.log import Event
from emulator.engine.state import Runtime, Session, Thread
from emulator.resources.account import Account
from emulator.resources.collection import Record
from emulator.resources.credentials import Credential
from emulator.world.diagnosis.findings import Findings
from emulator.world.diagnosis.masking import masked

_CHANGES = {
    "agent": "created updated archived deleted",
    "deployment": "created updated paused unpaused archived deleted",
    "deployment_run": "started succeeded failed",
    "environment": "created updated archived deleted",
    "memory_store": "created archived deleted",
    "session": "status_run_started status_idled status_rescheduled status_terminated "
    "budget_reached thread_created thread_idled thread_terminated outcome_evaluation_ended "
    "updated deleted",
    "vault": "created archived deleted",
    "vault_credential": "created archived deleted refresh_failed",
}
TYPES = frozenset(f"{kind}.{change}" for kind, each in _CHANGES.items() for change in each.split())

_SESSION_EVENTS = {
    "session.status_running": "session.status_run_started",
    "session.status_idle": "session.status_idled",
    "session.status_rescheduled": "session.status_rescheduled",
    "session.updated": "session.updated",
    "span.outcome_evaluation_end": "session.outcome_evaluation_ended",
}
_CHILD_EVENTS = {
    "session.thread_created": "session.thread_created",
    "session.thread_status_idle": "session.thread_idled",
    "session.thread_status_terminated": "session.thread_terminated",
}
_RETRY_SECONDS = (5, 60)
_DELIVERIES_KEPT = 10_000


@dataclass(eq=False)
class Endpoint:
    receiver: Receiver
    disabled: bool = False


@dataclass(eq=False)
class Delivery:
    """One event on its way to one endpoint."""

    endpoint: Endpoint
    event: Json
    state: str = "sending"
    attempts: list[Json] = field(default_factory=list)
    repeats: bool = False
    """The event is sent once more after it has been acknowledged."""

    @property
    def body(self) -> bytes:
        return encode(self.event)

    def view(self) -> Json:
        return {
            "attempts": self.attempts,
            "event": self.event,
            "state": self.state,
            "type": self.event["data"]["type"],
            "url": masked(self.endpoint.receiver.url),
        }


class Webhooks:
    def __init__(
        self,
        account: Account,
        runtime: Runtime,
        findings: Findings,
        choices_at: Callable[[str], Choices],
    ) -> None:
        """`choices_at` gives the choices for an event about the subject with this id."""
        self._account, self._findings, self._choices_at = account, findings, choices_at
        self._outbox: list[Delivery] = []
        self._endpoints: dict[str, Endpoint] = {}
        self._deliveries: deque[Delivery] = deque(maxlen=_DELIVERIES_KEPT)
        self._budgets_reached: set[tuple[str, bytes]] = set()
        account.listeners.append(self._on_change)
        runtime.listeners.append(self._on_event)

    def register(self, receiver: Receiver) -> None:
        """A URL that is registered again takes the new secret, and is enabled."""
        endpoint = self._endpoints.setdefault(receiver.url, Endpoint(receiver))
        endpoint.receiver, endpoint.disabled = receiver, False

    def check(self, event_type: str | None) -> None:
        """Refuse a query that can find nothing, since an assertion of no webhooks would pass."""
        if not self._endpoints:
            raise ApiError(hint="no webhook is registered in this world")
        if event_type is not None and event_type not in TYPES:
            hint = f"no webhook has the type {quoted(event_type)}; {suggest(event_type, TYPES)}"
            raise ApiError(hint=hint)

    def listed(self, event_type: str | None) -> list[Json]:
        self.check(event_type)
        views = (delivery.view() for delivery in self._deliveries)
        return [view for view in views if event_type in (None, view["type"])]

    @property
    def at_rest(self) -> bool:
        return all(delivery.state != "sending" for delivery in reversed(self._deliveries))

    def send(self, event_type: str, subject_id: str, **other_ids: str) -> None:
        if not self._endpoints:
            return
        account = self._account
        data = {
            **other_ids,
            f"{event_type.partition('.')[0]}_id": subject_id,
            "id": subject_id,
            "organization_id": account.organization_id,
            "type": event_type,
            "workspace_id": account.workspace_id,
        }
        # Not `stamp`, so that the world's other timestamps are the same with and without webhooks.
        created_at = format_time(account.clock.now)
        event = {"created_at": created_at, "data": data, "id": account.ids.new("whe")}
        choices = self._choices_at(subject_id)
        repeats = bool(choices.quirk(Quirk.DOUBLE_WEBHOOK))
        overtakes = bool(self._outbox and choices.quirk(Quirk.SWAPPED_WEBHOOKS))
        for endpoint in self._endpoints.values():
            if not endpoint.disabled:
                delivery = Delivery(endpoint, event | {"type": "event"}, repeats=repeats)
                self._deliveries.append(delivery)
                self._outbox.insert(0 if overtakes else len(self._outbox), delivery)

    def take_due(self) -> list[Delivery]:
        """The deliveries that the world's driver is to send now."""
        due, self._outbox = self._outbox, []
        return due

    def conclude(self, delivery: Delivery, status: int | None, error: str | None) -> None:
        """Take the outcome of an attempt: the receiver's status, or why there is none."""
        if not _is_success(status) and not delivery.endpoint.disabled:
            self._warn(delivery, f"answered {status}" if status else f"failed ({error})")
        if status and 300 <= status < 400:
            delivery.endpoint.disabled = True
            error = "auto-disabled: endpoint URL returned a redirect (3xx)"
        delivery.attempts.append({"error": error, "status": status})
        if _is_success(status) and delivery.repeats:
            delivery.repeats = False
            self._post(delivery)
        elif any(_is_success(each["status"]) for each in delivery.attempts):
            delivery.state = "delivered"
        elif delivery.endpoint.disabled or len(delivery.attempts) > len(_RETRY_SECONDS):
            delivery.state = "dropped"
        else:
            delivery.state = "retrying"
            delay = _RETRY_SECONDS[len(delivery.attempts) - 1]
            self._account.clock.after(delay, lambda: self._post(delivery))

    def _warn(self, delivery: Delivery, outcome: str) -> None:
        url, event_type = delivery.endpoint.receiver.url, delivery.event["data"]["type"]
        self._findings.warn(
            "webhook_failed",
            f"the receiver at {url} {outcome} for the webhook {event_type}; "
            "only a 2xx status acknowledges an event",
        )

    def _post(self, delivery: Delivery) -> None:
        delivery.state = "sending"
        self._outbox.append(delivery)

    def _on_change(self, change: str, record: Record) -> None:
        if change == "session.archived":  # A terminal error archives its session too.
            self.send("session.status_terminated", record.id)
        elif change in TYPES:
            parent = {"vault_id": record.vault_id} if isinstance(record, Credential) else {}
            self.send(change, record.id, **parent)

    def _on_event(self, thread: Thread, event: Event) -> None:
        session = thread.session
        if event.type in _SESSION_EVENTS and thread.is_primary:
            self.send(_SESSION_EVENTS[event.type], session.id)
            if event.data.get("stop_reason") == BUDGET_REACHED:
                self._on_budget_reached(session)
        elif event.type in _CHILD_EVENTS:
            thread_id = event.data.get("session_thread_id", thread.id)
            if thread_id != session.primary.id:
                self.send(_CHILD_EVENTS[event.type], session.id, session_thread_id=thread_id)

    def _on_budget_reached(self, session: Session) -> None:
        if (
            spent := (session.id, encode(session.feature(Budget).limit))
        ) not in self._budgets_reached:
            self._budgets_reached.add(spent)
            self.send("session.budget_reached", session.id)


def _is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300
