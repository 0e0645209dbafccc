"""Who waits for what, in words."""

from emulator.base.text import printable, quoted
from emulator.engine.admission import needed_answer
from emulator.engine.patience import late_stream
from emulator.engine.state import Session, Thread, Turn


def current_turn(thread: Thread) -> Turn | None:
    return next(iter([*thread.turns, *thread.waiting]), None)


def waits_for(thread: Thread) -> list[str]:
    waits = [_pause(thread)] if thread.pause else []
    for call in thread.open_calls:
        if call.lacks_answer:
            tool = f"{quoted(call.spec.name)} ({call.id}, {call.spec.where})"
            waits.append(f"a {needed_answer(call)} for {tool}")
    if thread.status == "idle" and thread.has_work and thread.session.at_budget:
        waits.append("the session's budget to be raised")
    for turn in thread.waiting:
        names = dict.fromkeys(task.name for task in turn.awaiting if task.report is None)
        if names:
            waits.append(f"a report from {', '.join(map(quoted, names))}")
    return waits


def _pause(thread: Thread) -> str:
    assert thread.pause is not None
    detail = thread.pause.detail
    return {
        "hold": f"the release of the hold {quoted(detail)}",
        "sleep": f"the end of a sleep of {detail}",
        "latency": f"a realistic delay of {detail}",
        "advisor": "its advisor",
        "session_grace": f"the client to stream or poll the session, or the grace of {detail}",
        "child_grace": (
            f"its own stream to open, or the child_grace of {detail} (raise it if the client "
            "opens every child's stream; set it to 0 if it opens none)"
        ),
    }[thread.pause.kind]


def explain(session: Session) -> list[str]:
    threads = session.threads.values()
    lines = [f"session {session.id} is {session.status}"]
    lines += [f"  {describe(thread)}" for thread in threads]
    lines += [f"  {late_stream(thread)}" for thread in threads if thread.log.has_late_stream]
    if session.scenario_error:
        lines.append(f"  a scenario error ended a turn: {session.scenario_error}")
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
        line += f" at {turn.where}"
    if awaited := waits_for(thread):
        line += f", waiting for {' and '.join(awaited)}"
    return printable(line)
