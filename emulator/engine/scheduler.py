"""Which thread takes the next step."""

from emulator.engine import interpreter
from emulator.engine.state import Runtime, Session, Thread


def run(runtime: Runtime, steps: int) -> bool:
    """Take up to this many steps, firing timers once nothing else can move. True if more remain."""
    for _ in range(steps):
        if runtime.busy:
            session = next(iter(runtime.busy))
            del runtime.busy[session]
            if thread := _next_thread(session):
                interpreter.step(thread)
                runtime.busy[session] = None
        elif not runtime.clock.tick():
            return False
    return True


def _next_thread(session: Session) -> Thread | None:
    if len(session.running) == 1 and not session.shuffler:
        return None if session.running[0].pause else session.running[0]
    runnable = [thread for thread in session.running if thread.pause is None]
    if not runnable:
        return None
    if session.shuffler:
        return session.shuffler.choice(runnable)
    # A model request is what takes time on the service, so all else overtakes it.
    return next((thread for thread in runnable if thread.request is None), runnable[0])
