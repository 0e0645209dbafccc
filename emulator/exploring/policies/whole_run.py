"""The choices that hold for a whole run: the quirks, and the order in which threads move."""

from emulator.engine.choices import QuirkShows
from emulator.engine.scheduler import NextThread
from emulator.exploring.plans import SHUFFLE
from emulator.exploring.policies.points import Points
from emulator.world.policies import Shuffled


class WholeRunChoices:
    points = (QuirkShows, NextThread)

    def __init__(self, points: Points) -> None:
        self._points = points
        self._shuffled: Shuffled | None = None

    def answer(self, point: QuirkShows | NextThread) -> object:
        if isinstance(point, QuirkShows):
            quirk = point.quirk
            shows = self._points.for_whole_run(quirk.key, quirk.story)
            return (quirk.usual_amount or 1) if shows else None
        if chosen := self._points.for_whole_run(SHUFFLE, "the threads moved in another order"):
            self._shuffled = self._shuffled or Shuffled(int(chosen.place))
            return self._shuffled.answer(point)
        return None
