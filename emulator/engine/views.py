"""Threads, and what changes in a session as it runs, as the API shows them."""

from operator import attrgetter

from emulator.base.clock import SECOND, format_optional_time, format_time
from emulator.base.wire import Json
from emulator.engine.features.budgets import Budget
from emulator.engine.features.outcomes import Outcomes
from emulator.engine.log import Event
from emulator.engine.state import Session, Thread, ThreadKind
from emulator.engine.turns import unread_reports
from emulator.engine.usage import Usage


def thread_view(thread: Thread) -> Json:
    session, now = thread.session, thread.session.clock.now
    lifecycle, stats, usage = thread.lifecycle, None, None
    # With a budget, they start as zeros.
    if lifecycle.started_at is not None or session.feature(Budget).limit:
        usage = thread.usage.view(now)
        startup = (
            (lifecycle.started_at or thread.created_at) - thread.created_at
            if thread.is_primary
            else 0
        )
        stats = {
            **_stats(usage["active_seconds"], (lifecycle.archived_at or now) - thread.created_at),
            "startup_seconds": round(startup / SECOND, 3),
        }
    return {
        "agent": _agent_view(thread),
        "archived_at": format_optional_time(lifecycle.archived_at),
        "created_at": format_time(thread.created_at),
        "id": thread.id,
        "parent_thread_id": None if thread.is_primary else session.primary.id,
        "session_id": session.id,
        "stats": stats,
        "status": thread.status,
        "type": "session_thread",
        "updated_at": format_time(lifecycle.updated_at),
        "usage": usage,
        "workflow_run_id": thread.workflow_run_id,
    }


def queued_events(session: Session, *, with_reports: bool) -> list[Event]:
    """What lists show after the history. A report is there while the budget keeps it unread."""
    reports = (
        unread_reports(session.primary) if with_reports and session.primary.is_at_limit else []
    )
    events = [*session.traffic.queue, *(each.received for each in reports if each.received)]
    return sorted(events, key=attrgetter("position"))


def _agent_view(thread: Thread) -> Json:
    if thread.kind is ThreadKind.ADVISOR:
        return {"type": "advisor", "model": thread.agent["model"]["id"]}
    return {key: value for key, value in thread.agent.items() if key != "multiagent"}


def session_state(session: Session) -> Json:
    """Tokens and cost move when the session idles; its time moves as it runs."""
    now = session.clock.now
    usage = session.lifecycle.usage_at_idle or Usage().view(now) | {"cache_creation": None}
    # `stats` adds the threads' time up, where `usage` counts overlapping threads once.
    active = round(sum(thread.usage.active.seconds(now) for thread in session.threads.values()), 3)
    return {
        "async_tools": {"type": "enabled" if session.async_tools else "disabled"},
        "budget": session.feature(Budget).limit,
        "outcome_evaluations": session.feature(Outcomes).view(),
        "stats": _stats(
            active, (session.lifecycle.terminated_at or now) - session.primary.created_at
        ),
        "usage": usage | {"active_seconds": session.usage.active.seconds(now)},
    }


def _stats(active_seconds: float, duration: int) -> Json:
    return {
        "active_seconds": active_seconds,
        "duration_seconds": round(max(0, duration) / SECOND, 3),
    }
