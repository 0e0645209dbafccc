"""A scenario's settings, as answers to the engine's choices."""

import random

from emulator.engine.choices import Choices, Policy, QuirkShows
from emulator.engine.features.patience import CatchesUp, Grace
from emulator.engine.manner import AnswersAtLength
from emulator.engine.pauses import Latency, Moment
from emulator.engine.scheduler import NextThread
from emulator.engine.state import Thread
from emulator.engine.turns import unread_reports
from emulator.scenario.settings import Settings, Timing

# In seconds, for the primary and for a child.
_LATENCIES = {
    Moment.START: (0.13, 0.275),
    Moment.FIRST_START: (0.288, 0),
    Moment.READING: (0.07, 0.163),
    Moment.MODEL_REQUEST: (0.6, 0.6),
    Moment.THINKING: (0.6, 0.6),
    Moment.AFTER_REQUEST: (0.1, 0.1),
    Moment.SENDING: (0.27, 0.117),
    Moment.TOOL: (1.0, 1.0),
    Moment.SECOND_IDLE: (0.3, 0.3),
    Moment.RETRY: (1.0, 1.0),
    Moment.GRADING: (2.0, 2.0),
}
_START_FOR_REPORT = 0.258
_REQUEST_AFTER_REPORT = 1.8


def choices_for(settings: Settings, *first: Policy) -> Choices:
    """The policies in `first` are asked before those of the settings."""
    policies = [*first, _Quirks(settings)]
    if settings.seed:
        policies.append(Shuffled(settings.seed))
    if settings.timing.mode == "patient":
        policies.append(_Patient(settings.timing))
    if settings.timing.mode == "realistic":
        policies.append(_Realistic(settings.timing))
    return Choices(*policies)


class _Quirks:
    points = (QuirkShows,)

    def __init__(self, settings: Settings) -> None:
        self._quirks = settings.quirks

    def answer(self, point: QuirkShows) -> int | None:
        return int(getattr(self._quirks, point.quirk.key)) or None


class Shuffled:
    points = (NextThread,)

    def __init__(self, seed: int) -> None:
        self._dice = random.Random(seed)

    def answer(self, point: NextThread) -> Thread:
        return self._dice.choice(point.runnable)


class _Patient:
    points = (Grace, CatchesUp)

    def __init__(self, timing: Timing) -> None:
        self._timing = timing

    def answer(self, point: Grace | CatchesUp) -> float | bool:
        # Unless `child_grace` is stated, a new child starts at once, and a late stream catches up.
        is_stated = "child_grace" in self._timing.model_fields_set
        if isinstance(point, CatchesUp):
            return not (is_stated and point.has_had_follow_up)
        if point.kind == "session_grace":
            return self._timing.grace
        return self._timing.child_grace if is_stated or not point.is_for_first_turn else 0.0


class _Realistic:
    points = (Latency, AnswersAtLength)

    def __init__(self, timing: Timing) -> None:
        self._timing = timing

    def answer(self, point: Latency | AnswersAtLength) -> float | bool:
        if isinstance(point, AnswersAtLength):
            return True
        thread, moment = point.thread, point.moment
        if moment is Moment.WRITING:
            return 1 / self._timing.words_per_second
        if moment is Moment.START and unread_reports(thread):
            return _START_FOR_REPORT
        if moment is Moment.MODEL_REQUEST and thread.request and thread.request.after_report:
            return _REQUEST_AFTER_REPORT
        of_primary, of_child = _LATENCIES[moment]
        return of_primary if thread.is_primary else of_child
