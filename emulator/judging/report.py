"""The state of a world, for someone whose test is not doing what they expected."""

from collections.abc import Iterator

from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.engine.state import Thread
from emulator.judging import checks
from emulator.world.diagnosis import waits
from emulator.world.diagnosis.masking import masked, masked_start
from emulator.world.diagnosis.summary import summary
from emulator.world.world import World

_SESSIONS_SHOWN, _EVENTS_SHOWN, _REFUSALS_SHOWN = 5, 30, 5


def diagnose(world: World, session: str | None = None) -> Json:
    sessions = [
        {
            "id": record.id,
            "scenario": record.scenario.name,
            "status": record.session.status,
            "threads": [thread_state(thread) for thread in record.session.threads.values()],
        }
        for record in world.sessions.played(session)
    ]
    return {
        "errors": [each.view() for each in world.select(session).errors(world.findings.errors)],
        "warnings": [each.view() for each in checks.warnings(world, session)],
        "sessions": sessions,
    }


def thread_state(thread: Thread) -> Json:
    turn = waits.current_turn(thread)
    return {
        "agent_name": thread.agent["name"],
        "id": thread.id,
        "is_primary": thread.is_primary,
        "line": str(turn.moves.where) if turn else None,
        "name": thread.name,
        "session_id": thread.session.id,
        "status": thread.status,
        "stop_reason": thread.lifecycle.stop_reason if thread.status == "idle" else None,
        "waits_for": waits.waits_for(thread),
    }


def explain(world: World, session: str | None = None) -> str:
    """Who waits for what, and what has gone wrong."""
    records = world.sessions.played(session)[-_SESSIONS_SHOWN:]
    lines = [line for record in records for line in waits.explain(record.session)]
    return str(masked("\n".join([*(lines or [_none_yet(session)]), *_problems(world, session)])))


def with_timelines(world: World, selector: str | None = None) -> str:
    """`explain`, with each thread's timeline and the warnings."""
    records = world.sessions.played(selector)
    lines = [] if records else [_none_yet(selector)]
    for record in records[-_SESSIONS_SHOWN:]:
        session, seed = record.session, record.settings.seed
        origin = f"scenario {quoted(record.scenario.name)}" + (
            "" if seed is None else f", seed {seed}"
        )
        lines.append(printable(f"session {session.id} is {session.status} ({origin})"))
        names = {thread.id: thread.name for thread in session.threads.values()}
        for thread in session.threads.values():
            lines += [
                f"  {waits.describe(thread)}",
                *(f"      {e}" for e in _timeline(thread, names)),
            ]
    lines += _problems(world, selector)
    lines += [f"warning {each}" for each in checks.warnings(world, selector)]
    return str(masked("\n".join(lines)))


def _timeline(thread: Thread, names: dict[str, str]) -> Iterator[str]:
    events = [event for event in thread.log.history if not event.type.startswith("span.model_")]
    if len(events) > _EVENTS_SHOWN:
        yield f"({len(events) - _EVENTS_SHOWN} earlier events)"
    for event in events[-_EVENTS_SHOWN:]:
        yield f"{printable(event.type):<33} {summary(event.data, names, masked_start)}".rstrip()
    for event in thread.session.traffic.queue if thread.is_primary else ():
        yield f"{event.type:<33} {summary(event.data, names, masked_start)} (queued)"


def _none_yet(session: str | None) -> str:
    return "no session has been created" + (f" for {quoted(session)}" if session else "")


def _problems(world: World, session: str | None) -> list[str]:
    selection, records = world.select(session), world.sessions.played(session)
    blocked = [record.session for record in records] if session else [None]
    lines = list(dict.fromkeys(line for each in blocked for line in world.faults.outages(each)))
    # Where no session came to be, a refused creation may be why.
    requests = selection.requests(world.journal.entries) if records else world.journal.entries
    for entry in [entry for entry in requests if entry.error][-_REFUSALS_SHOWN:]:
        shown = entry.view()
        reason = shown["error"].replace("\n", " ")
        lines.append(printable(f"refused {entry.method} {shown['path']}: {entry.outcome} {reason}"))
    return lines + [f"error {each}" for each in selection.errors(world.findings.errors)]
