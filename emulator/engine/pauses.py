"""Holds, sleeps and the service's own latency: a thread stays `running`, but takes no step."""

from dataclasses import dataclass
from enum import Enum

from emulator.base.text import quoted
from emulator.engine.choices import Point
from emulator.engine.holds import Holds
from emulator.engine.players import Action
from emulator.engine.state import Pause, PauseKind, Runtime, Thread, Turn
from emulator.engine.turns import perform


class Moment(Enum):
    """What takes time on the service."""

    START = "start"
    FIRST_START = "first_start"
    """From a new session's start to that of its primary."""
    READING = "reading"
    """From a thread's start to its first event."""
    MODEL_REQUEST = "model_request"
    THINKING = "thinking"
    WRITING = "writing"
    """One piece of a message."""
    AFTER_REQUEST = "after_request"
    SENDING = "sending"
    """Before each task or report that a model request has written."""
    TOOL = "tool"
    SECOND_IDLE = "second_idle"
    """From an idle to the running events that come unprompted before a second one."""
    RETRY = "retry"
    GRADING = "grading"


@dataclass(frozen=True)
class Latency(Point[float | Pause]):
    """The seconds that a thread spends at this moment, or a pause that the policy will end."""

    thread: Thread
    moment: Moment
    orderly = 0.0


@dataclass(frozen=True)
class Hold(Action):
    name: str


@dataclass(frozen=True)
class Sleep(Action):
    seconds: float


@perform.register
def _hold(action: Hold, thread: Thread, turn: Turn) -> None:
    hold(thread, action.name)


@perform.register
def _sleep(action: Sleep, thread: Thread, turn: Turn) -> None:
    sleep(thread, action.seconds)


def hold(thread: Thread, name: str) -> None:
    if not thread.session.holds.is_open(name):
        held = thread.session.runtime.held.setdefault(name, [])
        held.append(thread)
        waits_for = f"the release of the hold {quoted(name)}"
        pause(thread, Pause("hold", waits_for, lambda: held.remove(thread), hold=name))


def release(runtime: Runtime, name: str, *scopes: Holds) -> None:
    """In these scopes, or else in the whole world."""
    for scope in scopes or (runtime.holds,):
        scope.set(name, is_open=True)
    for thread in list(runtime.held.get(name, ())):
        if thread.session.holds.is_open(name):
            resume(thread)


def close(runtime: Runtime, name: str, *scopes: Holds) -> None:
    for scope in scopes or (runtime.holds,):
        scope.set(name, is_open=False)


def sleep(thread: Thread, seconds: float) -> None:
    delay(thread, "sleep", seconds, f"the end of a sleep of {seconds:g} s")


def take_time(thread: Thread, moment: Moment) -> None:
    latency = 0 if thread.pause else thread.session.choices.ask(Latency(thread, moment))
    if isinstance(latency, Pause):
        pause(thread, latency)
    elif latency:
        delay(thread, "latency", latency, f"a realistic delay of {latency:g} s")


def delay(thread: Thread, kind: PauseKind, seconds: float, waits_for: str) -> None:
    if seconds > 0:
        timer = thread.session.clock.after(seconds, lambda: resume(thread))
        pause(thread, Pause(kind, waits_for, timer.cancel))


def pause(thread: Thread, reason: Pause) -> None:
    thread.pause = reason


def resume(thread: Thread) -> None:
    if thread.pause:
        thread.pause.cancel()
        thread.pause = None
    thread.session.runtime.busy[thread.session] = None
