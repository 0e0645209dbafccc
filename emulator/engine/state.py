"""The third seam: what a session is made of. Each part names the one module that changes it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from typing import Literal, Protocol, TypeVar, cast

from emulator.base.clock import Clock
from emulator.base.errors import ScenarioError, Where
from emulator.base.ids import Ids
from emulator.base.text import printable
from emulator.base.wire import Json
from emulator.engine.choices import Choices
from emulator.engine.files import FileSystem
from emulator.engine.holds import Holds
from emulator.engine.log import Event, Log
from emulator.engine.permissions import ToolKind
from emulator.engine.players import (
    Action,
    Cast,
    Moves,
    Permission,
    Player,
    Seen,
    ToolResult,
    ToolUse,
)
from emulator.engine.tasks import Delegations, Task, TaskResult
from emulator.engine.transitions import API_STATUS, State
from emulator.engine.usage import Context, Usage
from emulator.schema.common import Status


class Findings(Protocol):
    """Where the engine reports what a test should hear about."""

    def error(
        self,
        code: str,
        problem: str,
        session_id: str | None = None,
        thread_id: str | None = None,
        where: Where | None = None,
    ) -> None: ...

    def warn(
        self, code: str, problem: str, session_id: str, thread_id: str | None, where: Where | None
    ) -> None: ...


@dataclass(eq=False)
class Runtime:
    """What the sessions of one world share."""

    clock: Clock
    findings: Findings
    holds: Holds = field(default_factory=Holds)
    held: dict[str, list[Thread]] = field(default_factory=dict)
    busy: dict[Session, None] = field(default_factory=dict)
    """The sessions that may have a step to take, as an ordered set."""
    open_streams: int = 0
    bytes_stored: int = 0
    listeners: list[Callable[[Thread, Event], None]] = field(default_factory=list)
    """Told of each event once, with the thread that it comes from. They must change no session."""
    on_change: Callable[[Session], None] | None = None
    """Told of a session that may have changed, often many times over."""
    on_delivery: Callable[[Thread, Sequence[Event], Literal["stream", "list"]], None] = (
        lambda thread, events, way: None
    )
    """Told of the events of a thread that a stream or a list gives to a client."""

    def count_stored(self, size: int) -> None:
        self.bytes_stored += size


@dataclass(frozen=True, eq=False)
class UserInput:
    event: Event
    text: str


@dataclass(frozen=True, eq=False)
class Revision:
    """From the grader, with no event."""

    text: str


@dataclass(frozen=True, eq=False)
class TaskMessage:
    sender: Thread
    text: str
    task: Task


@dataclass(frozen=True, eq=False)
class ReportMessage:
    sender: Thread | None
    """None for the end of a workflow run, which has no event."""
    task: Task | None
    """None for the notice of a child that failed when its turn was over."""
    result: TaskResult
    received: Event | None = None
    """The event that will be logged when it is read."""

    @property
    def text(self) -> str:
        return self.result.text

    @property
    def is_from_subagent(self) -> bool:
        return self.sender is not None and self.sender.kind is ThreadKind.SUBAGENT


Message = UserInput | Revision | TaskMessage | ReportMessage


@dataclass(frozen=True, eq=False)
class Outgoing:
    """A task or a report that the model has written. It is sent once the request has ended."""

    task: Task
    send: Callable[[], None]


@dataclass(eq=False, slots=True)
class Call:
    """Changed by `calls`."""

    id: str
    thread: Thread
    use: ToolUse
    kind: ToolKind
    permission: Permission
    is_disabled: bool = False
    confirmation: Json | None = None
    client_result: Json | None = None
    unprocessed: list[Event] = field(default_factory=list)
    """Answers that wait for those to earlier calls."""
    closed: bool = False
    result: ToolResult | None = None
    """Set once the call has run, which with async tools can be before the rest of its batch."""
    needs_earlier_results: bool = False

    @property
    def run_by_client(self) -> bool:
        in_sandbox = self.kind == "built_in" and not self.use.name.startswith("web_")
        return self.kind == "custom" or (in_sandbox and self.thread.session.self_hosted)

    @property
    def denied(self) -> bool:
        return self.permission == "deny" or (self.confirmation or {}).get("result") == "deny"

    @property
    def lacks_confirmation(self) -> bool:
        return self.permission == "ask" and self.confirmation is None

    @property
    def lacks_answer(self) -> bool:
        lacks_result = self.run_by_client and not self.denied and self.client_result is None
        return not self.closed and (self.lacks_confirmation or lacks_result)

    @property
    def needed_answer(self) -> str:
        if self.lacks_confirmation:
            return "user.tool_confirmation"
        return "user.custom_tool_result" if self.kind == "custom" else "user.tool_result"


@dataclass(eq=False, slots=True)
class Turn:
    """One message, and how far the agent has got with it."""

    seen: Seen
    moves: Moves
    task: Task | None
    """For a child, what its report will answer."""
    last_said: str | None = None
    """Changed by `speech`."""
    has_answered: bool = False
    """Changed by `reports`."""
    awaiting: list[Task] = field(default_factory=list)
    """Changed by `delegation`."""
    calls: list[Call] = field(default_factory=list)
    """Changed by `calls`."""
    open_calls: dict[str, Call] = field(default_factory=dict)
    """By id, those with an answer that is missing or not yet logged. Changed by `calls`."""
    owes_second_idle: bool = False
    """Changed by `calls`."""
    withheld: Action | None = None
    """The calls that the budget has kept from being made. Changed by `calls`."""


@dataclass(eq=False, slots=True)
class Agenda:
    """What a thread has to do. Changed by `turns`."""

    inbox: list[Message] = field(default_factory=list)
    turns: deque[Turn] = field(default_factory=deque)
    """The first is the current one."""
    waiting: list[Turn] = field(default_factory=list)
    """Turns set aside until their calls are answered or their reports are in."""
    outbox: deque[Outgoing] = field(default_factory=deque)
    owes_request: bool = False
    has_just_reported: bool = False
    delegations: Delegations = field(default_factory=Delegations)


@dataclass(eq=False, slots=True)
class Draft:
    """A message that is being written, and that an interrupt would lose. Changed by `speech`."""

    id: str
    blocks: list[str]
    pieces: deque[tuple[int, str]]
    """The pieces that have not been previewed yet, each with the index of its block."""
    before_pause: bool

    @property
    def previewed(self) -> str:
        text = "".join(self.blocks)
        return text[: len(text) - sum(len(piece) for _, piece in self.pieces)]


@dataclass(eq=False, slots=True)
class ModelRequest:
    """Changed by `spans`, but for its draft."""

    start_id: str
    after_report: bool
    mishap: Action | None
    """What a choice has put in front of the player's own actions."""
    output_tokens: int = 0
    tokens: Json | None = None
    """What the player has stated, in place of the estimate."""
    draft: Draft | None = None


PauseKind = Literal[
    "session_grace", "child_grace", "hold", "sleep", "latency", "parked", "thread", "player"
]


@dataclass(frozen=True, eq=False)
class Pause:
    """Why a running thread takes no step."""

    kind: PauseKind
    waits_for: str
    """In words, for a diagnosis."""
    cancel: Callable[[], None] = lambda: None
    hold: str | None = None


@dataclass(eq=False, slots=True)
class ThreadStatus:
    """Changed by `status`."""

    updated_at: int
    state: State = State.IDLE
    stop_reason: Json | None = None
    stop_details: Json | None = None
    started_at: int | None = None
    archived_at: int | None = None


@dataclass(eq=False, slots=True)
class SessionStatus:
    """Changed by `status`."""

    running: list[Thread] = field(default_factory=list)
    """The threads that are running or rescheduling, in creation order."""
    announced: str | Json | None = None
    """The status that streams were last told. For an idle, it is the stop reason."""
    settled: Status = "idle"
    previous: Status = "idle"
    changes: int = 0
    updated_at: int = 0
    terminated_at: int | None = None
    usage_at_idle: Json | None = None
    primary_is_roused: bool = False
    """Streams were told that it runs, for a moment, because a child's call was answered."""


@dataclass(eq=False, slots=True)
class Traffic:
    """The events of a session that are in no log yet, and their tally. Changed by `routing`."""

    active_at: int
    """When something last happened, in real time."""
    event_count: int = 0
    queue: list[Event] = field(default_factory=list)
    """Events from the client that are accepted but not yet processed."""
    late_cross_posts: dict[Thread, list[Json]] = field(default_factory=dict)


class ThreadKind(Enum):
    PRIMARY = "primary"
    SUBAGENT = "subagent"
    ADVISOR = "advisor"
    WORKFLOW = "workflow"
    GRADER = "grader"

    @property
    def has_one_turn(self) -> bool:
        """Such a thread takes no follow-up, and terminates when its turn ends."""
        return self not in (ThreadKind.PRIMARY, ThreadKind.SUBAGENT)

    @property
    def is_public(self) -> bool:
        """Otherwise the API knows only its id, from its calls."""
        return self is not ThreadKind.GRADER


class Thread:
    def __init__(
        self,
        session: Session,
        kind: ThreadKind,
        agent: Json,
        player: Player,
        *,
        role: str = "",
        alias: str | None = None,
        workflow_run_id: str | None = None,
    ) -> None:
        self.id, self.created_at = session.ids.new("sthr"), session.clock.stamp()
        self.session, self.kind, self.agent, self.player = session, kind, agent, player
        self.role, self.alias, self.workflow_run_id = role, alias, workflow_run_id
        self.is_primary = kind is ThreadKind.PRIMARY
        self.log = Log()
        self.lifecycle = ThreadStatus(self.created_at)
        self.agenda = Agenda()
        self.usage, self.context = Usage(), Context(agent)
        self.request: ModelRequest | None = None
        """Changed by `spans`."""
        self.pause: Pause | None = None
        """Changed by `pauses`."""

    @property
    def name(self) -> str:
        """What a test calls it."""
        return self.alias or str(self.agent["name"])

    @property
    def status(self) -> Status:
        return API_STATUS[self.lifecycle.state]

    @property
    def is_active(self) -> bool:
        return self.status in ("running", "rescheduling")

    @property
    def is_blocked(self) -> bool:
        """With async tools, a thread carries on with other work while its calls are open."""
        return not self.session.async_tools and any(t.open_calls for t in self.agenda.waiting)

    @property
    def is_at_limit(self) -> bool:
        """It went idle for a reason that still stands, such as the budget."""
        reason = self.session.pause_reason if self.status == "idle" else None
        return reason is not None and reason == self.lifecycle.stop_reason

    @property
    def has_work(self) -> bool:
        agenda = self.agenda
        return bool(agenda.inbox or agenda.turns or agenda.outbox or agenda.owes_request)

    @property
    def unfinished_turns(self) -> list[Turn]:
        return [*self.agenda.turns, *self.agenda.waiting]

    @property
    def open_calls(self) -> list[Call]:
        return [call for turn in self.agenda.waiting for call in turn.open_calls.values()]

    @property
    def open_call_ids(self) -> list[str]:
        return list(chain.from_iterable(turn.open_calls for turn in self.agenda.waiting))


class Feature:
    """A part of a session that keeps its own state, such as its budget or its workflow runs.

    The core knows no feature by name. These methods are the only moments at which one joins it.
    """

    is_in_use = False
    """Until it is, the core does not call it. See `Session.use`."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def thread_created(self, child: Thread) -> None:
        pass

    def thread_woke(self, thread: Thread) -> None:
        """It has work, and has not started yet."""

    def thread_started(self, thread: Thread) -> None:
        pass

    def take_step(self, thread: Thread) -> bool:
        """The thread is between model requests. True if the feature has used this step."""
        return False

    def request_started(self, thread: Thread) -> None:
        pass

    def thread_rested(self, thread: Thread) -> None:
        pass

    def thread_terminated(self, thread: Thread) -> None:
        pass

    def primary_interrupted(self) -> None:
        pass

    def settling(self) -> None:
        """Something has changed, and the session's status is about to be published."""

    def session_idled(self) -> None:
        pass

    def check_closing(self) -> None:
        """The client asks to archive or delete the idle session. A feature may refuse."""

    def session_ending(self, *, has_failed: bool) -> None:
        pass

    def keeps_running(self) -> bool:
        """Whether the session stays `running` through its threads' retries and failures."""
        return False

    def pause_reason(self) -> Json | None:
        """The stop reason, while no new model request may start."""
        return None

    def would_pause(self, thread: Thread, tokens: Json) -> bool:
        """Whether there will be a `pause_reason` once a request of this thread has used these."""
        return False

    def needs_primary(self) -> bool:
        """Whether the primary must run again before the session can idle with `end_turn`."""
        return False

    def usage_fields(self) -> Json:
        """What it adds to a `session.usage` event."""
        return {}


F = TypeVar("F", bound=Feature)


class Session:
    def __init__(
        self,
        session_id: str,
        agent: Json,
        *,
        player: Player,
        cast: Cast,
        choices: Choices,
        runtime: Runtime,
        features: Iterable[Callable[[Session], Feature]],
        self_hosted: bool,
        async_tools: bool,
        reaches_host: Callable[[str], bool],
        on_failure: Callable[[], object],
    ) -> None:
        """`on_failure` is called when an error has terminated the session."""
        self.id, self.cast, self.choices = session_id, cast, choices
        self.runtime, self.clock, self.on_failure = runtime, runtime.clock, on_failure
        self.self_hosted, self.async_tools = self_hosted, async_tools
        self.reaches_host = reaches_host
        """Whether the environment's network policy allows a host."""
        # The session's id is already random or seeded, and other sessions cannot shift these.
        self.ids = Ids(session_id)
        self.files = FileSystem()
        self.holds = Holds(runtime.holds)
        self.usage = Usage(bills_runtime=True)
        self.lifecycle = SessionStatus()
        self.traffic = Traffic(self.clock.real_now)
        self.primary = Thread(self, ThreadKind.PRIMARY, agent, player)
        self.threads = {self.primary.id: self.primary}
        self.open_tasks: list[Task] = []
        """The tasks that the primary has given out itself, until they have a result."""
        self.calls: dict[str, Call] = {}
        """Changed by `calls`."""
        self.mid_step: Thread | None = None
        """Its player is deciding, and no other thread moves meanwhile. Changed by `scheduler`."""
        self.last_error: str | None = None
        """What last went wrong on our side, until the client sends something."""
        self._features = {type(each): each for each in [make(self) for make in features]}
        self.features = self._features_in_use()

    def feature(self, kind: type[F]) -> F:
        return cast(F, self._features[kind])

    def use(self, feature: Feature) -> None:
        """Have the core call it from now on, in the order in which the features were given."""
        feature.is_in_use = True
        self.features = self._features_in_use()

    def _features_in_use(self) -> list[Feature]:
        return [each for each in self._features.values() if each.is_in_use]

    def recast(self, player: Player, cast: Cast, choices: Choices) -> None:
        """Hand it to other players, before its first message."""
        self.primary.player, self.cast, self.choices = player, cast, choices

    def replace_agent(self, agent: Json) -> None:
        self.primary.agent = agent

    def report_error(self, error: ScenarioError, thread: Thread | None = None) -> None:
        self.note_error(f"a scenario error ended a turn: {error}")
        for each in error.problems:
            about = (self.id, thread.id if thread else None, each.where)
            self.runtime.findings.error("scenario_error", printable(each.message), *about)

    def note_change(self) -> None:
        if self.runtime.on_change:
            self.runtime.on_change(self)

    def note_error(self, description: str | None) -> None:
        self.last_error = description

    def warn(
        self, code: str, problem: str, thread: Thread | None = None, where: Where | None = None
    ) -> None:
        self.runtime.findings.warn(code, problem, self.id, thread.id if thread else None, where)

    @property
    def agent(self) -> Json:
        return self.primary.agent

    @property
    def children(self) -> list[Thread]:
        return list(self.threads.values())[1:]

    @property
    def running(self) -> list[Thread]:
        return self.lifecycle.running

    @property
    def status(self) -> Status:
        if self.lifecycle.terminated_at is not None:
            return "terminated"
        for thread in self.running:
            if thread.status == "running":
                return "running"
        if not self.running:
            return "idle"
        return "running" if self.is_kept_running else "rescheduling"

    @property
    def is_kept_running(self) -> bool:
        return any(feature.keeps_running() for feature in self.features)

    @property
    def pause_reason(self) -> Json | None:
        for feature in self.features:
            if reason := feature.pause_reason():
                return reason
        return None

    @property
    def open_calls(self) -> list[Call]:
        return [call for thread in self.threads.values() for call in thread.open_calls]

    @property
    def open_call_ids(self) -> list[str]:
        return list(chain.from_iterable(thread.open_call_ids for thread in self.threads.values()))
