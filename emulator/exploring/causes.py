"""The cause behind a choice: which part of a client has to deal with it.

Choices with one cause most likely go wrong for one bug. A client that never reconnects fails after
four kinds of cut at every event, and all of that has the cause `no_reconnect`.
"""

from typing import NamedTuple

from emulator.exploring.plans import CUTS, LOSSES, MODEL_FAILURES, QUIRKS, REFUSALS, SHAPES
from emulator.exploring.runs import FiredChoice

_CLEANUP = ("left_running", "leaked_session")


class Cause(NamedTuple):
    name: str
    detail: str = ""
    """For a write that was repeated, which one: each needs a guard of its own."""


TIMING = Cause("timing")
RACE = Cause("race")
"""Of a failure that no plan repeats."""
NO_RECONNECT = Cause("no_reconnect")
NO_CLEANUP = Cause("failure")
FAILURES = (NO_CLEANUP, *map(Cause, ("failed_turn", "failed_child", "run_fails")))


def cause_of(fired: FiredChoice, code: str) -> Cause:
    """`code` is that of the symptom."""
    kind, was_repeated = fired.choice.kind, fired.reaction == "repeated"
    if fired.comes_after_send and (was_repeated or kind == "late"):
        return Cause("at_once")
    if kind in (*REFUSALS, *LOSSES):
        # A tool that is inside a retry runs again whether or not the first attempt took effect.
        if was_repeated and kind in LOSSES and fired.subject and code != "changed_result":
            return Cause("repeated_write", fired.subject)
        return Cause("retry" if was_repeated else "no_retry")
    if kind in CUTS:
        if kind == "stall" and (fired.reaction == "waited" or code == "slow_recovery"):
            return Cause("stall")
        return Cause("reconnect") if was_repeated else NO_RECONNECT
    if kind in (*MODEL_FAILURES, "child_ends", "run_fails") and code in _CLEANUP:
        return NO_CLEANUP  # One `finally` is missing, whichever failure shows it.
    if kind in (*MODEL_FAILURES, "child_ends"):
        return Cause("failed_turn" if fired.subject == "primary" else "failed_child")
    if kind in (*QUIRKS, *SHAPES, "at_once", "retried", "run_fails", "long_turn"):
        return Cause(kind)
    return TIMING
