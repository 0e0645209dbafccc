"""A world's warnings: those that it has recorded, and those that follow from its present state."""

from collections.abc import Iterable, Iterator

from emulator.base.text import quoted
from emulator.engine.features.patience import Patience
from emulator.engine.features.slow_interrupts import SlowInterrupts
from emulator.engine.state import Session
from emulator.scenario.model import Scenario
from emulator.scenario.unused import unused_parts
from emulator.world.diagnosis.findings import Finding, warning
from emulator.world.world import World


def warnings(world: World, session: str | None = None) -> list[Finding]:
    """`session` is a session's id or a scenario's name. None is the whole world."""
    present = (each for record in world.sessions for each in _left_behind(world, record.session))
    found = dict.fromkeys([*world.findings.warnings, *present])
    selection = world.select(session)
    return [*(each for each in found if selection.has(each.session_id)), *_unused(world, session)]


def _left_behind(world: World, session: Session) -> Iterable[Finding]:
    """A turn that only the judge has played to its end does not tidy up for the client."""
    requests, left = world.findings.left_behind.get(session.id, (None, []))
    return left if requests == world.journal.count else loose_ends(session)


def loose_ends(session: Session) -> Iterator[Finding]:
    """What the client would leave behind if it ended now."""
    if session.status == "terminated":
        return
    stopping = session.feature(SlowInterrupts).reached  # The client has done its part for these.
    if names := ", ".join(quoted(each.name) for each in session.running if each not in stopping):
        problem = f"{names} still running; on the service, that costs money"
        yield warning("left_running", problem, session.id)
    for call in session.open_calls:
        if call.lacks_answer and call.thread not in stopping:
            caller = f"{quoted(call.thread.name)} called {quoted(call.use.name)}"
            problem = f"{caller} ({call.id}), and got no {call.needed_answer}"
            yield warning("unanswered_call", problem, session.id, call.thread.id, call.use.where)
    for thread in session.threads.values():
        for cursor in thread.log.cursors:
            for code, problem in session.feature(Patience).stream_warnings(thread, cursor):
                yield warning(code, problem, session.id, thread.id)


def _unused(world: World, session: str | None) -> Iterator[Finding]:
    records, expected = world.sessions.played(session), _expected(world, session)
    for scenario in expected:
        if (match := scenario.document.match) and scenario not in world.sessions.chooser.taken:
            problem = f"no session took the scenario {quoted(scenario.name)}"
            yield warning("unused_match", problem, where=match.where)
        is_shared = world.setup.catalog.scenarios.get(scenario.name) is scenario
        for code, part in unused_parts(scenario, world.library.played_parts, is_shared=is_shared):
            yield warning(code, part.message, where=part.where)
    for agent in world.outside.agents.values() if session is None else ():
        if not (agent.by_hand or agent.name in world.outside.messaged):
            problem = f"no message came to the function of {quoted(agent.name)}"
            yield warning("unused_turn", problem, where=agent.where)
    names, sessions = {each.name for each in expected}, {record.session for record in records}
    for armed in world.faults.armed:
        fault = armed.fault
        is_selected = armed.session in sessions or (session is None and armed.scenario is None)
        is_waived = fault.optional or (fault.can_strike_a_session and armed.cleared_for & sessions)
        if (is_selected or armed.scenario in names) and not (armed.struck or is_waived):
            target = fault.request or f"the stream {quoted(fault.stream or '')}"
            yield warning("unused_fault", f"the fault on {target} never fired", where=fault.where)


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
