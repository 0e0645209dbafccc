"""Who waits for what, in words."""

from emulator.base.text import printable, quoted
from emulator.engine.features.budgets import Budget
from emulator.engine.features.patience import Patience
from emulator.engine.state import Session, Thread, Turn
from emulator.engine.turns import unread_reports


def current_turn(thread: Thread) -> Turn | None:
    return next(iter(thread.unfinished_turns), None)


def waits_for(thread: Thread) -> list[str]:
    waits = [thread.pause.waits_for] if thread.pause else []
    for call in thread.open_calls:
        if call.lacks_answer:
            tool = f"{quoted(call.use.name)} ({call.id}, {call.use.where})"
            waits.append(f"a {call.needed_answer} for {tool}")
    if thread.status == "idle" and thread.has_work and thread.session.feature(Budget).is_reached:
        waits.append("the session's budget to be raised")
    arrived = [report.task for report in unread_reports(thread)]
    for turn in thread.agenda.waiting:
        unreported = (t for t in turn.awaiting if t.result is None and t not in arrived)
        if names := dict.fromkeys(task.name for task in unreported):
            waits.append(f"a report from {', '.join(map(quoted, names))}")
    return waits


def explain(session: Session) -> list[str]:
    threads = session.threads.values()
    lines = [f"session {session.id} is {session.status}"]
    lines += [f"  {describe(thread)}" for thread in threads]
    lines += [f"  {late}" for late in map(session.feature(Patience).late_stream, threads) if late]
    if session.last_error:
        lines.append(f"  {session.last_error}")
    if stalled_streams(session):
        lines.append("  a fault has stalled a stream; a client needs a read timeout to notice")
    if session.status == "running" and any(child.open_calls for child in session.children):
        lines.append(
            "  a child's call appears on the primary stream, and must be answered as it arrives: "
            "the session does not idle while another thread runs"
        )
    return [printable(line) for line in lines]


def stalled_streams(session: Session) -> bool:
    return any(cursor.stalled for t in session.threads.values() for cursor in t.log.cursors)


def describe(thread: Thread) -> str:
    line = f"{quoted(thread.name)} ({thread.id}) is {thread.status}"
    if turn := current_turn(thread):
        line += f" at {turn.moves.where}"
    if awaited := waits_for(thread):
        line += f", waiting for {' and '.join(awaited)}"
    if [e.type for e in thread.log.history[-2:]] == ["session.error", "session.status_idle"]:
        line += "; no session.thread_status_idle follows a billing error"
    return printable(line)
