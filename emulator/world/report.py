"""The state of a world, for someone whose test is not doing what they expected."""

from collections.abc import Iterator

from emulator.base.text import printable, quoted
from emulator.base.wire import Json
from emulator.engine.features.patience import Patience
from emulator.engine.state import Session, Thread
from emulator.scenario.model import Scenario
from emulator.scenario.unused import unused_parts
from emulator.world.diagnosis import waits
from emulator.world.diagnosis.findings import finding
from emulator.world.diagnosis.masking import masked, masked_start
from emulator.world.diagnosis.timeline import summary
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
    errors = world.select(session).findings(world.findings.errors, also_general=True)
    return {"errors": errors, "warnings": warnings(world, session), "sessions": sessions}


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


def warnings(world: World, session: str | None = None) -> list[Json]:
    """Those about what has happened, and those that hold only as long as the present state does."""
    present = [
        finding(code, printable(f"{message} (session {record.id})"))
        for record in world.sessions
        for code, message in _loose_ends(record.session)
    ]
    recorded = world.findings.warnings
    found = [*recorded, *(each for each in present if each not in recorded)]
    return [*world.select(session).findings(found, also_general=False), *_unused(world, session)]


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
    lines += [f"warning {each['code']}: {each['message']}" for each in warnings(world, selector)]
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
        lines.append(printable(f"refused {entry.method} {shown['path']}: {entry.status} {reason}"))
    errors = selection.findings(world.findings.errors, also_general=True)
    return lines + [f"error {each['code']}: {each['message']}" for each in errors]


def _loose_ends(session: Session) -> Iterator[tuple[str, str]]:
    if session.status == "terminated":
        return
    if session.running:
        names = ", ".join(quoted(thread.name) for thread in session.running)
        yield "left_running", f"{names} still running; on the service, that costs money"
    for call in session.open_calls:
        if call.lacks_answer:
            caller = f"{call.use.where}: {quoted(call.thread.name)} called {quoted(call.use.name)}"
            yield "unanswered_call", f"{caller} ({call.id}), and got no {call.needed_answer}"
    for thread in session.threads.values():
        for cursor in thread.log.cursors:
            yield from session.feature(Patience).stream_warnings(thread, cursor)


def _unused(world: World, session: str | None) -> Iterator[Json]:
    records, expected = world.sessions.played(session), _expected(world, session)
    for scenario in expected:
        if (match := scenario.document.match) and scenario not in world.sessions.chooser.taken:
            message = f"{match.where}: no session took the scenario {quoted(scenario.name)}"
            yield finding("unused_match", printable(message))
        is_shared = world.setup.catalog.scenarios.get(scenario.name) is scenario
        for code, message in unused_parts(
            scenario, world.library.played_parts, is_shared=is_shared
        ):
            yield finding(code, printable(message))
    for agent in world.outside.agents.values() if session is None else ():
        if not (agent.by_hand or agent.name in world.outside.messaged):
            message = f"{agent.where}: no message came to the function of {quoted(agent.name)}"
            yield finding("unused_turn", printable(message))
    names, sessions = {each.name for each in expected}, {record.session for record in records}
    for armed in world.faults.armed:
        fault = armed.fault
        is_selected = armed.session in sessions or (session is None and armed.scenario is None)
        is_waived = fault.optional or (fault.can_strike_a_session and armed.cleared_for & sessions)
        if (is_selected or armed.scenario in names) and not (armed.struck or is_waived):
            target = fault.request or f"the stream {quoted(fault.stream or '')}"
            yield finding(
                "unused_fault", printable(f"{fault.where}: the fault on {target} never fired")
            )


def _expected(world: World, session: str | None) -> list[Scenario]:
    """A server's whole library is not expected to be used, but what a test loaded or ran is."""
    played = {record.scenario for record in world.sessions.played(session)}
    served = world.setup.catalog.scenarios
    return [
        scenario
        for scenario in (loaded.scenario for loaded in world.library.in_use)
        if scenario in played
        or (served.get(scenario.name) is not scenario and session in (None, scenario.name))
    ]
