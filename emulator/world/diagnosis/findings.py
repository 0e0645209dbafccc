"""Scenario errors and warnings, kept for the test that caused them."""

from dataclasses import dataclass

from emulator.base.errors import Where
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
    "guessed_input",
    "invalid_agent",
    "invalid_input",
    "late_child_stream",
    "late_stream",
    "left_running",
    "local_mcp_server",
    "no_request",
    "not_emulated",
    "send_before_stream",
    "skipped_runs",
    "thread_limit",
    "unanswered_call",
    "unhandled_tool_error",
    "unknown_model",
    "unused_branch",
    "unused_fault",
    "unused_match",
    "unused_turn",
    "webhook_failed",
    "wrong_thread_id",
)
ERROR_CODES = ("internal_error", "scenario_error", "state_not_saved", "stuck")
_KEPT = 1000


@dataclass(frozen=True)
class Finding:
    """An error or a warning. One without a session may concern any."""

    code: str
    problem: str
    session_id: str | None = None
    thread_id: str | None = None
    where: Where | None = None

    @property
    def is_error(self) -> bool:
        return self.code in ERROR_CODES

    @property
    def description(self) -> str:
        """The place and the problem, with no secret and nothing that would steer a terminal."""
        lines = masked(self.problem).split("\n")
        if self.where:
            lines[0] = f"{self.where}: {lines[0]}"
        return "\n".join(map(printable, lines))

    @property
    def message(self) -> str:
        text = self.description
        is_named = self.session_id is None or self.session_id in text
        return text if is_named else f"{text} (session {self.session_id})"

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    def view(self) -> Json:
        return {"code": self.code, "message": self.message}


def warning(
    code: str,
    problem: str,
    session_id: str | None = None,
    thread_id: str | None = None,
    where: Where | None = None,
) -> Finding:
    """A warning is one line, whatever a name in it holds."""
    return Finding(code, printable(problem), session_id, thread_id, where)


class Observer:
    """Whoever runs the server, and so hears of all worlds, also of those that are later reset."""

    def error(self, finding: Finding) -> None:
        pass

    def warning(self, finding: Finding) -> None:
        pass

    def request(self, entry: JournalEntry) -> None:
        pass

    def cut(self, thread: Thread, cut: StreamCut) -> None:
        pass

    def event(self, thread: Thread, event: Event) -> None:
        pass

    def is_debugging(self) -> bool:
        """A client that is paused in a debugger is not stuck."""
        return False


class Findings:
    """The errors and the warnings that a world has recorded."""

    def __init__(self, observer: Observer) -> None:
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.before_reset: list[Finding] = []
        """The findings of the worlds that a reset has replaced with this one."""
        self.follows_requests = False
        """Whether a client has called one of those worlds."""
        self.left_behind: dict[str, tuple[int, list[Finding]]] = {}
        """For a session whose pending turns the judge has played: the number of requests by
        then, and the loose ends that the client had left."""
        self.are_private = False
        self._observer = observer

    def follow(self, earlier: "Findings") -> None:
        """A reset must not hide from a test what went wrong before it."""
        self.before_reset = [*earlier.before_reset, *earlier.errors, *earlier.warnings][-_KEPT:]
        self.follows_requests = True

    def forget_resets(self) -> None:
        self.before_reset, self.follows_requests = [], False

    def keep_private(self) -> None:
        """Tell neither the server's observer nor its verdict."""
        self.are_private, self._observer = True, Observer()

    def error(
        self,
        code: str,
        problem: str,
        session_id: str | None = None,
        thread_id: str | None = None,
        where: Where | None = None,
    ) -> None:
        if _is_new(self.errors, new := Finding(code, problem, session_id, thread_id, where)):
            self._observer.error(new)

    def warn(
        self,
        code: str,
        problem: str,
        session_id: str | None = None,
        thread_id: str | None = None,
        where: Where | None = None,
    ) -> None:
        if _is_new(self.warnings, new := warning(code, problem, session_id, thread_id, where)):
            self._observer.warning(new)


def _is_new(findings: list[Finding], new: Finding) -> bool:
    """Add the finding, unless the list has it already."""
    if is_new := new not in findings:
        findings.append(new)
        del findings[:-_KEPT]
    return is_new
