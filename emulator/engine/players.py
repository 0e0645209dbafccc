"""The first seam: what an agent does is decided by a player, and the engine derives the rest.

For each message that a thread reads, its `Player` begins a turn. The engine then asks that turn's
`Moves` for one `Action` after another, until it gets `End`. A scenario's script is one player, and
the advisor is another.

An action is a plain value, with its text resolved. Each is defined beside the rule that performs
it, such as `speech.Say`, `calls.CallTools` and `delegation.Delegate`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from emulator.base.errors import Where
from emulator.base.wire import Json, text_of
from emulator.engine.tasks import Delegations, TaskResult

Permission = Literal["allow", "ask", "deny"]
Shape = Literal["many_rounds", "auto_approval", "several_blocks"]
Verdict = Literal["satisfied", "needs_revision", "failed"]


class Action:
    """What an agent does next."""


@dataclass(frozen=True)
class End(Action):
    """The turn is over. A child that has not reported does so now."""


@dataclass(frozen=True)
class NotYet(Action):
    """The player does not know yet. It is asked again once its thread has been resumed."""

    waits_for: str
    holds_session: bool = True
    """The other threads wait too, so their order does not depend on how long the player takes."""


@dataclass(frozen=True, eq=False)
class ToolUse:
    name: str
    where: Where
    input: Json = field(default_factory=dict)
    server: str | None = None
    expect: Permission | None = None
    writes: dict[str, bytes] = field(default_factory=dict)
    """The files that it leaves behind if the service runs it, by path."""
    doubts: tuple[str, ...] = ()
    """Why the tool may refuse an input that was made up, although the input fits the schema."""


@dataclass(frozen=True)
class ToolResult:
    content: list[Json]
    is_error: bool = False
    denied: bool = False

    @property
    def text(self) -> str:
        return text_of(self.content)


@dataclass(frozen=True, eq=False)
class Member:
    """Whom a task is for: an agent of the roster, in one thread or in several copies."""

    role: str
    where: Where
    alias: str | None = None
    copies: int | None = None
    inline: bool = False
    index: int = 1
    """Its number, where each of several copies is a member of its own."""

    @property
    def name(self) -> str:
        return self.alias or self.role


@dataclass(frozen=True)
class Grade:
    result: Verdict = "satisfied"
    explanation: str | None = None
    hold: str | None = None
    heartbeats: int = 0
    """Sent at once, beside those that come as time passes."""
    grader: "Player | None" = None
    """It makes the grader's own calls."""
    afterwards: "Player | None" = None
    """It plays the agent's turn after this verdict, in place of the agent's usual player."""


class Manner(Protocol):
    """What a player that has no script leaves to the session's choices. See `manner`."""

    def shapes(
        self, applicable: tuple[Shape, ...], usual: frozenset[Shape]
    ) -> frozenset[Shape]: ...

    def answers_at_length(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Seen:
    """What a turn has seen. The results of its calls come through `Moves.see`."""

    message: str
    thread_id: str
    agent: Json
    is_primary: bool
    is_subagent: bool
    is_revision: bool
    """The message repeats an outcome's description, because the grader wants more."""
    delegations: Delegations
    manner: Manner

    def reports(self, name: str) -> list[TaskResult | None]:
        """One for each task of this name, or None where it has not come in yet."""
        return [task.result for task in self.delegations.named(name)]


class Moves(ABC):
    """A player's side of one turn. Any method but `close` may raise `ScenarioError`."""

    where: Where
    """The place that messages about this turn point to."""

    @abstractmethod
    def next(self) -> Action:
        """Asked only once the last action's calls are answered and its awaited reports are in."""

    def output(self, use: ToolUse) -> ToolResult | None:
        """What a tool that the service runs returns. None leaves that to the engine.

        It is asked when the tool runs, since it may depend on an earlier call of the same batch.
        """
        return None

    def see(self, use: ToolUse, result: ToolResult) -> None:
        """Take the result of a call. Those of one batch come in call order."""
        return

    def heeds(self, use: ToolUse, failure: ToolResult) -> bool:
        """Whether it does anything about this failure of a file tool. If not, that is a warning."""
        return True

    def prompt(self, member: Member) -> str:
        """The task for a member of a workflow. It is asked when its phase starts."""
        raise NotImplementedError("a player that starts workflows must write their prompts")

    def close(self) -> None:
        """The turn has ended, or has been taken away."""
        return


class FixedMoves(Moves):
    """Actions that are all known beforehand."""

    def __init__(self, where: Where, actions: Iterable[Action]) -> None:
        self.where, self._actions = where, iter(actions)

    def next(self) -> Action:
        return next(self._actions, End())


class Player(ABC):
    """Plays the agent of one thread."""

    @abstractmethod
    def begin(self, seen: Seen) -> Moves:
        """It must not fail: an error belongs in `Moves.next`, when the turn's time has come."""

    def answers_late_reports(self) -> bool:
        """Whether a report that comes when no turn is open begins one, as a message does."""
        return False

    def grade(self, iteration: int) -> Grade:
        """The grader's verdict on this agent's work for an outcome."""
        return Grade()

    def progress(self) -> Json:
        """What the player has to remember from turn to turn, for a successor to `resume`."""
        return {}

    def resume(self, progress: Json) -> None:
        return


class Cast(Protocol):
    """Who plays the children of one session."""

    def agent_name(self, role: str) -> str:
        """The API's name for the agent that players know as `role`."""

    def player(self, member: Member, agent_name: str, *, is_copy: bool) -> Player:
        """A player for a new thread. `is_copy` says that its agent is the coordinator's own."""
