"""Archiving and deleting."""

from collections.abc import Sequence

from emulator.base.errors import ApiError
from emulator.engine import routing, status, stopping, workflows
from emulator.engine.state import Run, Session, Thread
from emulator.schema.common import Status


def archive_thread(thread: Thread) -> None:
    session = thread.session
    if thread.is_primary:
        raise ApiError("The primary thread cannot be archived; archive the session instead.")
    if thread.archived_at is not None:
        return
    check_no_open_run([thread.run] if thread.run else [], "its threads cannot be archived")
    if thread.is_active:
        raise ApiError(
            f'Thread {thread.id} cannot be archived while its status is "{thread.status}". '
            "Only idle threads may be archived.",
            hint="send a user.interrupt with its session_thread_id first",
        )
    if session.terminated_at is not None:
        raise ApiError("Cannot modify archived session")
    if thread.status != "terminated":
        stopping.terminate(thread)
    thread.archived_at = thread.updated_at
    status.settle(session)


def archive_session(session: Session, shown: Status = "idle") -> None:
    """`shown` is the status that a read would give, which may lag."""
    if busy := _busy_status(session, shown):
        raise ApiError(
            f'Session {session.id} cannot be archived while its status is "{busy}". '
            "Only pending or idle sessions may be archived."
        )
    if session.terminated_at is None:
        _end_session(session, "session.status_terminated")


def delete_session(session: Session, shown: Status = "idle") -> None:
    if _busy_status(session, shown):
        raise ApiError(
            "Cannot delete session while it is running. "
            "Send an interrupt event or wait for the session to complete."
        )
    _end_session(session, "session.deleted")


def check_no_open_run(runs: Sequence[Run], consequence: str) -> None:
    if runs:
        raise ApiError(
            f"Workflow run {runs[0].id} is open, so {consequence}.", code="workflow_run_open"
        )


def _busy_status(session: Session, shown: Status) -> Status | None:
    return next((s for s in (session.status, shown) if s in ("running", "rescheduling")), None)


def _end_session(session: Session, last_event: str) -> None:
    routing.stream_only(session, last_event)
    session.terminated_at = session.terminated_at or session.clock.stamp()
    for thread in session.threads.values():
        thread.log.end()
    workflows.stop_all(session)  # After the streams have ended, so only the history shows it.
