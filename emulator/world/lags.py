"""The quirks in which reads trail the truth. They count requests, so they never flake."""

from dataclasses import dataclass

from emulator.engine.log import Event
from emulator.engine.state import Session, Thread
from emulator.schema.common import Status


@dataclass
class StatusLag:
    changes_seen: int = 0
    left: int = 0

    def catch_up(self, session: Session) -> None:
        self.changes_seen, self.left = session.status_changes, 0

    def read(self, session: Session) -> Status:
        if self.changes_seen != session.status_changes:
            self.changes_seen = session.status_changes
            self.left = session.settings.quirks.status_lag
        if not self.left or session.status == "terminated":
            return session.status
        self.left -= 1
        return session.previous_status


@dataclass
class HistoryLag:
    shown: int = 0
    lagged: int = 0

    def read(self, thread: Thread, *, first_page: bool) -> list[Event]:
        """The history less its latest model request, unless a list has already shown more."""
        history = thread.log.history
        if first_page and self.shown < len(history):
            if self.lagged < thread.session.settings.quirks.history_lag:
                self.lagged += 1
                newest_first = reversed(range(self.shown, len(history)))
                starts = (i for i in newest_first if history[i].type == "span.model_request_start")
                self.shown = next(starts, self.shown)
            else:
                self.shown, self.lagged = len(history), 0
        return history[: self.shown]
