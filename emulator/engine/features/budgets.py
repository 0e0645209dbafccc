"""A session's budget. Once it is spent, no new model request starts."""

from copy import deepcopy
from dataclasses import dataclass

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine import spans, status, turns
from emulator.engine.players import Action
from emulator.engine.state import Feature, Session, Thread, Turn
from emulator.engine.usage import Usage, tokens_worth

BUDGET_REACHED: Json = {"type": "budget_reached"}


@dataclass(frozen=True)
class Overspend(Action):
    """This model request reads so much that it uses up the budget, if there is one."""


@turns.perform.register
def _overspend(action: Overspend, thread: Thread, turn: Turn | None) -> None:
    if limit := thread.session.feature(Budget).limit:
        needed = tokens_worth(int(limit["max_list_cost"]["amount"]), thread.agent["model"]["id"])
        turns.perform(spans.UseTokens(needed), thread, turn)


class Budget(Feature):
    def __init__(self, session: Session, limit: Json | None) -> None:
        super().__init__(session)
        self.limit, self.is_in_use = limit, limit is not None  # A budget cannot be added later.

    @property
    def is_reached(self) -> bool:
        return self.limit is not None and self._is_spent(self.limit, self.session.usage)

    def check_change(self, limit: Json | None) -> None:
        if limit is None:
            return
        if self.limit is None:
            raise ApiError(
                "A budget can only be set when a session is created.", code="budget_create_only"
            )
        if self._is_spent(limit, self.session.usage):
            raise ApiError(
                "budget.max_list_cost must be greater than the session's consumed list cost",
                code="budget_not_raised",
            )

    def change(self, limit: Json | None) -> None:
        """Work that was paused goes on, with no event from the client."""
        if limit == self.limit:
            return
        was_reached, self.limit = self.is_reached, limit
        for thread in self.session.threads.values():
            if _is_paused(thread) or (was_reached and thread.has_work):
                status.wake_for_message(thread)
        status.settle(self.session)

    def pause_reason(self) -> Json | None:
        return BUDGET_REACHED if self.is_reached else None

    def would_pause(self, thread: Thread, tokens: Json) -> bool:
        usage = deepcopy(self.session.usage)
        usage.add_request(thread.agent["model"]["id"], tokens)
        return self.limit is not None and self._is_spent(self.limit, usage)

    def thread_rested(self, thread: Thread) -> None:
        """Usage follows a child's idle. If nothing else runs, the session's idle brings it."""
        if self.limit and self.session.running and not thread.is_primary and thread.kind.is_public:
            status.publish_usage(self.session)

    def usage_fields(self) -> Json:
        return {"budget": self.limit} if self.limit else {}

    def _is_spent(self, limit: Json, usage: Usage) -> bool:
        return usage.cents(self.session.clock.now) >= int(limit["max_list_cost"]["amount"])


def _is_paused(thread: Thread) -> bool:
    return thread.lifecycle.stop_reason == BUDGET_REACHED
