"""The states of a thread, and the only ways from one to another.

A thread that has been given work is `running` at once for every request, so that it cannot be
archived, but streams hear of it only when it starts. `STARTING` is the time in between. An idle
thread can rest again, which tells streams that fewer of its calls are open.
"""

from enum import StrEnum

from emulator.schema.common import Status


class State(StrEnum):
    IDLE = "idle"
    STARTING = "starting"
    RUNNING = "running"
    RESCHEDULING = "rescheduling"
    TERMINATED = "terminated"


class Change(StrEnum):
    WAKE = "wake"
    START = "start"
    RESCHEDULE = "reschedule"
    REST = "rest"
    TERMINATE = "terminate"
    ABANDON = "abandon"
    """After a bug of ours has left no orderly way out."""


TRANSITIONS: dict[State, dict[Change, State]] = {
    State.IDLE: {
        Change.WAKE: State.STARTING,
        Change.REST: State.IDLE,
        Change.TERMINATE: State.TERMINATED,
    },
    State.STARTING: {Change.START: State.RUNNING, Change.ABANDON: State.IDLE},
    State.RUNNING: {
        Change.RESCHEDULE: State.RESCHEDULING,
        Change.REST: State.IDLE,
        Change.TERMINATE: State.TERMINATED,
        Change.ABANDON: State.IDLE,
    },
    State.RESCHEDULING: {
        Change.START: State.RUNNING,
        Change.REST: State.IDLE,
        Change.TERMINATE: State.TERMINATED,
        Change.ABANDON: State.IDLE,
    },
    State.TERMINATED: {},
}

API_STATUS: dict[State, Status] = {
    State.IDLE: "idle",
    State.STARTING: "running",
    State.RUNNING: "running",
    State.RESCHEDULING: "rescheduling",
    State.TERMINATED: "terminated",
}


class TransitionError(RuntimeError):
    """A bug of ours: requests that would cause this are refused beforehand."""


def after(state: State, change: Change) -> State:
    if change not in TRANSITIONS[state]:
        raise TransitionError(f"a thread that is {state.value} cannot {change.value}")
    return TRANSITIONS[state][change]
