"""Interrupts that take effect late, as when a tool that is running holds them up.

Until then the interrupt stays queued, and the threads that it will stop read `running`. They take
no step, so what they leave undone does not depend on the delay.
"""

from collections.abc import Callable
from functools import partial

from emulator.base.clock import Timer
from emulator.engine import pauses, routing, status, stopping
from emulator.engine.choices import Quirk
from emulator.engine.log import Event
from emulator.engine.state import Feature, Pause, Session, Thread


class SlowInterrupts(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.reached: set[Thread] = set()
        """The threads that an interrupt is on its way to."""
        self._delayed: list[Callable[[], None]] = []
        self._timer = Timer(None)

    def interrupt(self, event: Event, target: Thread | None) -> None:
        session = self.session
        if stopping.shows_interrupt(session, target):
            routing.show_queued(target or session.primary, event)
        reached = stopping.reached_by_interrupt(session, target)
        running = [thread for thread in reached if thread.is_active]
        seconds = session.choices.quirk(Quirk.SLOW_INTERRUPT) if running else 0
        if not (seconds or self._delayed):
            stopping.interrupt(session, event, target)
            return
        if not self._delayed:
            session.use(self)
            self._timer = session.clock.after(seconds, self.finish)
        self._delayed.append(partial(stopping.interrupt, session, event, target))
        self.reached.update(reached)
        for thread in running:
            pauses.resume(thread)
            pauses.pause(thread, Pause("latency", "a slow interrupt to take effect"))

    def after_interrupts(self, action: Callable[[], None]) -> None:
        """A message that follows an interrupt starts the next turn, however slow the interrupt."""
        if self._delayed:
            self._delayed.append(action)
        else:
            action()

    def finish(self) -> None:
        if delayed := self._forget():
            for action in delayed:
                action()
            status.settle(self.session)

    def session_ending(self, *, has_failed: bool) -> None:
        self._forget()

    def _forget(self) -> list[Callable[[], None]]:
        self._timer.cancel()
        self.reached.clear()
        delayed, self._delayed = self._delayed, []
        return delayed
