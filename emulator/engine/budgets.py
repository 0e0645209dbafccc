"""Changing a session's budget. The interpreter enforces it, before each model request."""

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine import status, workflows
from emulator.engine.state import Session


def check_change(session: Session, budget: Json | None) -> None:
    if budget is None:
        return
    if session.budget is None:
        raise ApiError(
            "A budget can only be set when a session is created.", code="budget_create_only"
        )
    if int(budget["max_list_cost"]["amount"]) <= session.usage.cents(session.clock.now):
        raise ApiError(
            "budget.max_list_cost must be greater than the session's consumed list cost",
            code="budget_not_raised",
        )


def change(session: Session, budget: Json | None) -> None:
    """Work that was paused goes on, with no event from the client."""
    if budget == session.budget:
        return
    was_reached, session.budget = session.at_budget, budget
    workflows.resume(session)
    for thread in session.threads.values():
        if thread.stop_reason == status.BUDGET_REACHED or (was_reached and thread.has_work):
            status.wake_for_message(thread)
    status.settle(session)
