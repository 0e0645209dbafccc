"""Scenario errors and warnings, kept for the test that caused them."""

from emulator.base.text import printable
from emulator.base.wire import Json
from emulator.engine.log import Event
from emulator.engine.state import Thread
from emulator.world.diagnosis.journal import JournalEntry, StreamCut
from emulator.world.diagnosis.masking import masked

WARNING_CODES = (
    "broad_interrupt",
    "dropped_turn",
    "duplicate_answer",
    "duplicate_message",
    "invalid_input",
    "late_child_stream",
    "late_stream",
    "left_running",
    "send_before_stream",
    "skipped_runs",
    "thread_limit",
    "unanswered_call",
    "unhandled_tool_error",
    "unused_branch",
    "unused_fault",
    "unused_match",
    "unused_turn",
    "wrong_thread_id",
)
_KEPT = 1000


class Observer:
    """Whoever runs the server. It hears of all worlds, also of those that are later reset."""

    def error(self, finding: Json) -> None:
        pass

    def warning(self, finding: Json) -> None:
        pass

    def expectation(self) -> None:
        """A world now has something that its test should meet: a fault, or a `match`."""

    def request(self, entry: JournalEntry) -> None:
        pass

    def cut(self, thread: Thread, cut: StreamCut) -> None:
        pass

    def event(self, thread: Thread, event: Event) -> None:
        pass

    def is_debugging(self) -> bool:
        """A client that is paused in a debugger is not stuck."""
        return False


def finding(code: str, message: str) -> Json:
    return {"code": code, "message": "\n".join(map(printable, masked(message).split("\n")))}


class Findings:
    def __init__(self, observer: Observer) -> None:
        self.errors: list[Json] = []
        self.warnings: list[Json] = []
        self.are_private = False
        self._observer = observer

    def keep_private(self) -> None:
        """Tell neither the server's observer nor its verdict."""
        self.are_private, self._observer = True, Observer()

    def error(self, code: str, message: str) -> None:
        if new := _keep(self.errors, finding(code, message)):
            self._observer.error(new)

    def warn(self, code: str, message: str) -> None:
        if new := _keep(self.warnings, finding(code, printable(message))):
            self._observer.warning(new)


def _keep(findings: list[Json], new: Json) -> Json | None:
    if new in findings:
        return None
    findings.append(new)
    del findings[:-_KEPT]
    return new
