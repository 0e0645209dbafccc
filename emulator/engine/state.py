"""What a session is made of. The other modules hold the rules that change it."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from emulator.base.clock import Clock, Timer
from emulator.base.errors import ScenarioError, Where
from emulator.base.ids import Ids
from emulator.base.wire import Json
from emulator.engine.files import FileSystem
from emulator.engine.log import Event, Log
from emulator.engine.permissions import Kind
from emulator.engine.usage import Context, Usage
from emulator.scenario.model import Entry, Scenario
from emulator.scenario.settings import Settings
from emulator.scenario.steps import Assignment, Permission, Phase, Plan, Step, ToolCall
from emulator.schema.common import Status
from emulator.schema.events import UserEvent


class Findings(Protocol):
    """Where the engine reports what a test should hear about."""

    def error(self, code: str, message: str) -> None: ...

    def warn(self, code: str, message: str) -> None: ...


@dataclass(eq=False)
class Runtime:
    """What the sessions of one world share."""

    clock: Clock
    findings: Findings
    released: set[str] = field(default_factory=set)
    held: dict[str, list[Thread]] = field(default_factory=dict)
    busy: dict[Session, None] = field(default_factory=dict)
    """The sessions that may have a step to take, as an ordered set."""
    used_rules: set[int] = field(default_factory=set)
    sent: list[UserEvent] = field(default_factory=list)
    open_streams: int = 0
    bytes_stored: int = 0
    listeners: list[Callable[[Thread, Event], None]] = field(default_factory=list)
    """Told of each event once, with the thread that it comes from. They must change no session."""


@dataclass(eq=False, slots=True)
class Task:
    """One message to a child, and the report that answers it."""

    name: str
    role: str
    child: Thread | None
    report: str | None = None
    """Set once the coordinator has it, or can no longer get it."""
    awaited: bool = False


@dataclass(eq=False, slots=True)
class UserInput:
    event: Event
    text: str


@dataclass(eq=False, slots=True)
class Notice:
    """From the service to an agent, with no event: a grader's verdict, or the end of a run."""

    text: str
    task: Task | None = None


@dataclass(eq=False, slots=True)
class ThreadMessage:
    """A task on its way to a child, or a report on its way back."""

    sender: Thread
    text: str
    task: Task


Message = UserInput | Notice | ThreadMessage


@dataclass(eq=False, slots=True)
class Call:
    id: str
    thread: Thread
    spec: ToolCall
    kind: Kind
    input: Json
    permission: Permission
    confirmation: Json | None = None
    result: Json | None = None
    unprocessed: list[Event] = field(default_factory=list)
    """Answers that wait for those to earlier calls."""
    closed: bool = False

    @property
    def run_by_client(self) -> bool:
        in_sandbox = self.kind == "built_in" and not self.spec.name.startswith("web_")
        return self.kind == "custom" or (in_sandbox and self.thread.session.self_hosted)

    @property
    def denied(self) -> bool:
        return self.permission == "deny" or (self.confirmation or {}).get("result") == "deny"

    @property
    def lacks_confirmation(self) -> bool:
        return self.permission == "ask" and self.confirmation is None

    @property
    def lacks_answer(self) -> bool:
        lacks_result = self.run_by_client and not self.denied and self.result is None
        return not self.closed and (self.lacks_confirmation or lacks_result)

    @property
    def is_open(self) -> bool:
        return self.lacks_answer or bool(self.unprocessed)


@dataclass(eq=False, slots=True)
class Turn:
    """One message, and how far the script for it has got."""

    steps: deque[Step]
    where: Where
    values: dict[str, str]
    task: Task | None = None
    """For a child, what its report will answer."""
    last_said: str | None = None
    delegated: dict[str, list[Task]] = field(default_factory=dict)
    awaiting: list[Task] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Draft:
    """A message that is being written, and that an interrupt would lose."""

    id: str
    text: str
    pieces: deque[str]
    """Those that have not been previewed yet."""
    before_pause: bool


@dataclass(eq=False, slots=True)
class ModelRequest:
    start_id: str
    output_tokens: int = 0
    tokens: Json | None = None
    """From a `usage` step, in place of the estimate."""
    draft: Draft | None = None


@dataclass(eq=False, slots=True)
class Outcome:
    event: Event
    result: str = "running"
    iteration: int = 0
    explanation: str | None = None
    evaluation_start_id: str = ""
    completed_at: str | None = None


@dataclass(eq=False, slots=True)
class Job:
    """One agent of a workflow's phase."""

    assignment: Assignment
    agent: Json
    text: str
    task: Task
    attempts: int = 0


@dataclass(eq=False)
class Run:
    id: str
    session: Session
    plan: Plan
    turn: Turn
    """The turn that started it, whose values its tasks use."""
    task: Task
    phases: deque[tuple[str, Phase]]
    """By id: the current phase and those to come."""
    deadline: Timer
    paused: bool = False
    phase_started_id: str | None = None
    jobs: deque[Job] = field(default_factory=deque)
    threads: list[Thread] = field(default_factory=list)
    spawned: int = 0


PauseKind = Literal["session_grace", "child_grace", "hold", "sleep", "latency", "advisor"]


@dataclass(eq=False, slots=True)
class Pause:
    """Why a running thread takes no step."""

    kind: PauseKind
    detail: str
    cancel: Callable[[], None]


@dataclass(eq=False)
class Thread:
    id: str
    session: Session
    agent: Json
    entry: Entry
    created_at: int
    role: str = ""
    """For a child, the name that the script delegated to."""
    alias: str | None = None
    run: Run | None = None
    on_end: Callable[[], None] | None = None
    """Set on a thread that ends with its one turn: an advisor's, or a run's."""
    log: Log = field(default_factory=Log)

    status: Status = "idle"
    announced: bool = False
    """Whether streams have been told that it runs. A thread may be awaiting its start."""
    stop_reason: Json | None = None
    stop_details: Json | None = None
    started_at: int | None = None
    updated_at: int = 0
    archived_at: int | None = None
    pause: Pause | None = None
    late_cross_posts: list[Json] = field(default_factory=list)
    reads: int = 0
    was_watched: bool = False

    inbox: list[Message] = field(default_factory=list)
    turns: deque[Turn] = field(default_factory=deque)
    """The first is the current one."""
    waiting: list[Turn] = field(default_factory=list)
    """Turns set aside until their calls are answered or their reports are in."""
    request: ModelRequest | None = None
    owes_request: bool = False
    used_rules: set[int] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)
    delegated: dict[str, list[Task]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)

    def __post_init__(self) -> None:
        self.updated_at = self.created_at
        self.context = Context(self.agent)

    @property
    def is_primary(self) -> bool:
        return self is self.session.primary

    @property
    def is_advisor(self) -> bool:
        return bool(self.agent["type"] == "advisor")

    @property
    def is_active(self) -> bool:
        return self.status in ("running", "rescheduling")

    @property
    def is_blocked(self) -> bool:
        """With async tools, a thread carries on with other work while its calls are open."""
        return not self.session.async_tools and bool(self.open_calls)

    @property
    def has_work(self) -> bool:
        return bool(self.inbox or self.turns or self.owes_request)

    @property
    def name(self) -> str:
        """What a test calls it."""
        return self.alias or str(self.agent["name"])

    @property
    def open_calls(self) -> list[Call]:
        return [call for turn in self.waiting for call in turn.calls if call.is_open]


class Session:
    def __init__(
        self, session_id: str, agent: Json, scenario: Scenario, settings: Settings, runtime: Runtime
    ) -> None:
        self.id, self.scenario, self.settings, self.runtime = (
            session_id,
            scenario,
            settings,
            runtime,
        )
        self.clock = runtime.clock
        # The session's id is already random or seeded, and other sessions cannot shift these.
        self.ids = Ids(session_id)
        self.shuffler = random.Random(settings.seed) if settings.seed else None
        self.self_hosted = self.async_tools = False
        self.budget: Json | None = None
        self.files = FileSystem()
        self.usage = Usage(bills_runtime=True)
        self.usage_at_idle: Json | None = None

        entry = scenario.entry(agent["name"])
        assert entry is not None
        self.primary = Thread(self.ids.new("sthr"), self, agent, entry, self.clock.stamp())
        self.threads = {self.primary.id: self.primary}
        self.running: list[Thread] = []
        """The threads that are running or rescheduling, in creation order."""
        self.announced: str | Json | None = None
        """The status that streams were last told. For an idle, it is the stop reason."""
        self.settled_status: Status = "idle"
        self.previous_status: Status = "idle"
        self.status_changes = self.event_count = 0
        self.updated_at = 0
        self.active_at = self.clock.real_now
        """When something last happened, in real time."""
        self.terminated_at: int | None = None

        self.queue: list[Event] = []
        """Events from the client that are accepted but not yet processed."""
        self.calls: dict[str, Call] = {}
        self.open_tasks: list[Task] = []
        self.scenario_error: str | None = None
        """The latest, until the client sends something."""
        self.open_runs: list[Run] = []
        self.outcomes: list[Outcome] = []
        self.on_failure: Callable[[], object] = lambda: None
        """Called when an error terminates the session."""

    def report_error(self, error: ScenarioError) -> None:
        self.scenario_error = str(error)
        self.runtime.findings.error("scenario_error", f"{error} (session {self.id})")

    def warn(self, code: str, message: str) -> None:
        self.runtime.findings.warn(code, f"{message} (session {self.id})")

    @property
    def agent(self) -> Json:
        return self.primary.agent

    @property
    def children(self) -> list[Thread]:
        return list(self.threads.values())[1:]

    @property
    def status(self) -> Status:
        if self.terminated_at is not None:
            return "terminated"
        for thread in self.running:
            if thread.status == "running":
                return "running"
        return "rescheduling" if self.running else "idle"

    @property
    def at_budget(self) -> bool:
        cap = self.budget and int(self.budget["max_list_cost"]["amount"])
        return isinstance(cap, int) and self.usage.cents(self.clock.now) >= cap

    @property
    def active_outcome(self) -> Outcome | None:
        return next((each for each in self.outcomes[-1:] if each.completed_at is None), None)

    @property
    def open_calls(self) -> list[Call]:
        return [call for thread in self.threads.values() for call in thread.open_calls]
