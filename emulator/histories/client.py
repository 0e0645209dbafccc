"""The recorded client: what its events in a history say that it did."""

from collections.abc import Sequence

from emulator.base.wire import Json, text_blocks
from emulator.engine import stopping
from emulator.engine.features.budgets import Budget
from emulator.engine.state import Thread
from emulator.engine.usage import tokens_worth
from emulator.histories.document import ENVIRONMENT, Imported
from emulator.histories.events import ANSWERS, INTERRUPT, USAGE, Event
from emulator.histories.exports import Export
from emulator.schema.events import EventSend
from emulator.schema.parsing import parse
from emulator.schema.sessions import SessionCreate, SessionUpdate
from emulator.world.world import World

UPDATED = "session.updated"
MESSAGES = ("user.message", "user.define_outcome", "system.message")
SENDS = (*MESSAGES, *ANSWERS, INTERRUPT)

_COPIED = ("result", "deny_message", "is_error", "description", "max_iterations")
_CALL_IDS = ("tool_use_id", "custom_tool_use_id")
_OUT_OF_REACH = 10**9
"""In cents."""
_UNSTATED = object()
"""A budget that the session had, though nothing gives its amount."""


class RecordedClient:
    def __init__(
        self, world: World, export: Export, imported: Imported, *, async_tools: bool
    ) -> None:
        self._world = world
        self.ids: dict[str, str] = {}
        """The replay's id for each recorded one."""
        budget = _first_budget(export, imported.primary.recorded)
        self.knows_costs = budget is not _UNSTATED and _knows_costs(export, imported)
        """Otherwise the budget is out of reach, until the history shows that it was reached."""
        self._budgets = 0
        params = {
            "agent": imported.agent_id,
            "environment_id": ENVIRONMENT,
            "budget": self._budget(budget),
            "async_tools": {"type": "enabled" if async_tools else "disabled"},
        }
        self._record = world.sessions.create(parse(SessionCreate, params))
        self.session = self._record.session

    @property
    def threads(self) -> list[Thread]:
        """The threads that a client can list, the primary first."""
        return [each for each in self.session.threads.values() if each.kind.is_public]

    def send(self, events: Sequence[Event]) -> None:
        self._send([self._as_sent(event) for event in events])

    def update(self, event: Event) -> None:
        changes: Json = {key: event.data[key] for key in ("title", "metadata") if key in event.data}
        if isinstance(agent := event.data.get("agent"), dict):
            changes["agent"] = {key: agent[key] for key in ("tools", "mcp_servers") if key in agent}
        if _changes_budget(event):
            changes["budget"] = self._budget(event.data.get("budget"))
        self._world.sessions.update(self._record, parse(SessionUpdate, changes))

    def interrupt(self, child: Thread) -> None:
        self._send([{"type": INTERRUPT, "session_thread_id": child.id}])

    def archive(self, child: Thread) -> None:
        stopping.archive_thread(child)

    def reach_budget(self) -> None:
        budget, model = self.session.feature(Budget), self.session.agent["model"]["id"]
        usage = self.session.usage
        if budget.limit and not budget.is_reached:
            missing = int(budget.limit["max_list_cost"]["amount"]) - int(usage.token_cents)
            usage.add_request(model, tokens_worth(missing, model))

    def _send(self, events: list[Json]) -> None:
        self._record.send(parse(EventSend, {"events": events}).events)

    def _as_sent(self, event: Event) -> Json:
        """With plain text for its content, which may name files that are not here."""
        data = event.data
        sent = {"type": event.type} | {key: data[key] for key in _COPIED if key in data}
        sent |= {key: self.ids.get(str(data[key]), "unknown") for key in _CALL_IDS if key in data}
        if "content" in data:
            sent["content"] = text_blocks("text")
        if isinstance(rubric := data.get("rubric"), dict):
            sent["rubric"] = {"type": "text", "content": rubric.get("content") or "text"}
        if event.type == INTERRUPT and event.session_thread_id:
            sent["session_thread_id"] = self.ids.get(event.session_thread_id)
        return sent

    def _budget(self, recorded: object) -> object:
        if recorded is None or self.knows_costs:
            return recorded
        self._budgets += 1
        return _limit(self._budgets * _OUT_OF_REACH)


def _knows_costs(export: Export, imported: Imported) -> bool:
    """Nothing names a grader's model, so an evaluation has no known price."""
    is_graded = any(e.type == "span.outcome_evaluation_end" for e in imported.primary.recorded)
    priced = (each.is_whole and each.agent in export.models for each in imported.histories)
    return all(priced) and not is_graded


def _first_budget(export: Export, events: list[Event]) -> object:
    """The session's object has only the last one."""
    updates = [event for event in events if event.type == UPDATED and _changes_budget(event)]
    if not updates and "budget" in export.session:
        return export.session["budget"]
    before = events[: events.index(updates[0])] if updates else events
    stated = (event.data.get("budget") for event in before if event.type == USAGE)
    had_one = updates or any(event.stop_reason.type == "budget_reached" for event in events)
    return next(stated, _UNSTATED if had_one else None)


def _changes_budget(update: Event) -> bool:
    """A budget that is removed is null, as is all that an SDK dumps of what has not changed."""
    return "budget" in update.data or update.data.keys().isdisjoint(("agent", "metadata", "title"))


def _limit(cents: int) -> Json:
    return {"type": "limit", "max_list_cost": {"amount": str(cents), "currency": "USD"}}
