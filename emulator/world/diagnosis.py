"""The state of a world, for someone whose test is not doing what they expected."""

from emulator.base.text import printable, quoted
from emulator.engine import waits
from emulator.engine.state import Session
from emulator.world.world import World


def explain(world: World) -> str:
    lines = [line for record in world.sessions for line in explain_session(record.session)]
    lines += [f"{error['code']}: {error['message']}" for error in world.findings.errors]
    return "\n".join(lines or ["no session has been created"])


def explain_session(session: Session) -> list[str]:
    lines = [f"session {session.id} is {session.status}"]
    for thread in session.threads.values():
        line = f"  {quoted(thread.name)} ({thread.id}) is {thread.status}"
        if turn := waits.current_turn(thread):
            line += f" at {turn.where}"
        if awaited := waits.waits_for(thread):
            line += f", waiting for {' and '.join(awaited)}"
        lines.append(printable(line))
    return lines
