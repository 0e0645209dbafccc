"""Holds and sleeps: a thread stays `running`, but takes no step."""

from emulator.engine.state import Pause, PauseKind, Runtime, Thread


def hold(thread: Thread, name: str) -> None:
    runtime = thread.session.runtime
    if name not in runtime.released:
        held = runtime.held.setdefault(name, [])
        held.append(thread)
        thread.pause = Pause("hold", name, lambda: held.remove(thread))


def release(runtime: Runtime, name: str) -> None:
    runtime.released.add(name)
    for thread in list(runtime.held.get(name, ())):
        resume(thread)


def close(runtime: Runtime, name: str) -> None:
    runtime.released.discard(name)


def delay(thread: Thread, kind: PauseKind, seconds: float) -> None:
    if seconds > 0:
        timer = thread.session.clock.after(seconds, lambda: resume(thread))
        thread.pause = Pause(kind, f"{seconds:g} s", timer.cancel)


def take_time(thread: Thread, seconds: float) -> None:
    """What takes this long on the service. Only realistic timing spends it."""
    if thread.session.settings.timing.mode == "realistic" and thread.pause is None:
        delay(thread, "latency", seconds)


def resume(thread: Thread) -> None:
    if thread.pause:
        thread.pause.cancel()
        thread.pause = None
    thread.session.runtime.busy[thread.session] = None
