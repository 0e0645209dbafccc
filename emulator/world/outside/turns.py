"""A turn whose script arrives step by step. Its thread waits whenever it has run out of steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, Protocol

from emulator.base.errors import ApiError, ScenarioError, Where
from emulator.base.ids import derive_id
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine import pauses
from emulator.engine.players import Action, End, Member, Moves, NotYet, Seen, ToolResult, ToolUse
from emulator.engine.reports import Report
from emulator.engine.session_errors import KINDS
from emulator.engine.state import Thread
from emulator.engine.stopping import Fail, Refuse
from emulator.engine.tasks import TaskResult
from emulator.scenario.scripted import ScriptedMoves
from emulator.scenario.steps import Step

State = Literal["ready", "busy", "ended", "stopped"]

# A function learns that its turn is over only when it sends its next step.
_FINISHED_TURNS_KEPT = 1000


class Outsider(Protocol):
    """Whoever sends a turn's steps: a test's function, or a person in the inspector."""

    @property
    def by_hand(self) -> bool: ...


class OutsideTurn(Moves):
    def __init__(
        self,
        turns: "OutsideTurns",
        thread: Thread,
        seen: Seen,
        script: ScriptedMoves,
        index: int,
        played_by: Callable[[], Outsider | None],
    ) -> None:
        self.id = derive_id("turn", f"{thread.id}/{turns.changes}")
        self.thread, self.played_by, self.where = thread, played_by, script.where
        self.is_taken = False
        self.is_overdue = False
        """A request has waited in vain for the turn's next step, so later requests do not wait."""
        self._turns, self._seen, self._script = turns, seen, script
        self._index = index
        self._state: State = "busy"
        self._results: list[Json] = []
        self._last_action: Action | None = None
        self._ending: End | ScenarioError | None = None
        self._listeners: list[Callable[[], None]] = []
        turns.add(self)

    @property
    def state(self) -> State:
        # Archiving a session leaves its waiting turns as they are.
        is_cut_off = self._state != "ended" and self.thread.session.status == "terminated"
        return "stopped" if is_cut_off else self._state

    @property
    def is_over(self) -> bool:
        return self.state in ("ended", "stopped")

    @property
    def has_program(self) -> bool:
        return (outsider := self.played_by()) is not None and not outsider.by_hand

    @contextmanager
    def watched(self, listener: Callable[[], None]) -> Iterator[None]:
        """Call the listener whenever the state may have changed, or the world has closed."""
        sources = self._listeners, self.thread.session.primary.log.end_listeners
        for each in sources:
            each.append(listener)
        try:
            yield
        finally:
            for each in sources:
                each.remove(listener)

    def view(self) -> Json:
        seen = self._seen
        names = dict.fromkeys(task.name for task in self.thread.agenda.delegations.own)
        return {
            "id": self.id,
            "index": self._index,
            "is_primary": seen.is_primary,
            "is_revision": seen.is_revision,
            "message": seen.message,
            "name": self.thread.name,
            "reports": {name: list(map(_report_view, seen.reports(name))) for name in names},
            "results": self._results,
            "session_id": self.thread.session.id,
            "state": self.state,
            "thread_id": self.thread.id,
        }

    # What comes from outside

    def add_steps(self, steps: list[Step]) -> None:
        if self.state == "stopped":  # An interrupt can always overtake a step.
            return
        if self.state != "ready":
            reason = "has ended" if self.is_over else "is still busy with its last step"
            raise ApiError(status=409, hint=f"this turn of {quoted(self.thread.name)} {reason}")
        self._results = []
        self._script.extend(steps)
        self._go_on()

    def end(self, problem: str | None, where: Where) -> None:
        error = ScenarioError.at(where, f"{quoted(self.thread.name)} failed: {problem}")
        if not self.is_over:
            self._ending = error if problem else End()
            self._go_on()
        elif problem:
            self.thread.session.report_error(error, self.thread)

    def let_go(self) -> None:
        """Nobody plays the turn any more, so it ends when it next needs a step."""
        self.end(None, self.where)
        self._change("stopped")

    # What the engine asks

    def next(self) -> Action:
        action = self._script.next()
        self.where = self._script.where
        if isinstance(action, End) and self._ending is None:
            self._change("ready")
            if self.has_program:
                return NotYet("the next step of the function that plays it")
            waits_for = "a step from outside: define its function, or play it in the inspector"
            return NotYet(waits_for, holds_session=False)
        if isinstance(action, End) and isinstance(self._ending, ScenarioError):
            raise self._ending
        self._last_action = action
        return action

    def output(self, use: ToolUse) -> ToolResult | None:
        return self._script.output(use)

    def see(self, use: ToolUse, result: ToolResult) -> None:
        self._script.see(use, result)
        flags = {"denied": result.denied, "is_error": result.is_error}
        self._results.append(
            {"content": result.content, **flags, "name": use.name, "text": result.text}
        )

    def prompt(self, member: Member) -> str:
        return self._script.prompt(member)

    def close(self) -> None:
        self._script.close()
        if not self.is_over:
            self._change("ended" if self._has_ended_itself() else "stopped")

    def _has_ended_itself(self) -> bool:
        match self._last_action:
            case Fail(type=kind, retry=retry):
                return (retry or KINDS[kind].retries[0]) != "retrying"
            case Report():
                return not self._seen.is_primary  # The primary's is a scenario error.
        return isinstance(self._last_action, End | Refuse)

    def _go_on(self) -> None:
        if self._state == "ready":
            self._change("busy")
            pauses.resume(self.thread)

    def _change(self, state: State) -> None:
        self._state, self.is_overdue = state, False
        self._turns.note_change(self)
        for listener in self._listeners:
            listener()


class OutsideTurns:
    """A world's turns that are played from outside."""

    def __init__(self) -> None:
        self.changes = 0
        """A count of changes, which tells the inspector when to look again."""
        self._open: dict[str, OutsideTurn] = {}
        self._ready: dict[str, OutsideTurn] = {}
        """The open turns that need a step. Every request scans them, so they are kept apart."""
        self._over: dict[str, OutsideTurn] = {}

    def add(self, turn: OutsideTurn) -> None:
        self._open[turn.id] = turn
        self.changes += 1

    def note_change(self, turn: OutsideTurn) -> None:
        self.changes += 1
        self._ready.pop(turn.id, None)
        if turn.state == "ready":
            self._ready[turn.id] = turn
        elif turn.is_over:
            self._retire(turn)

    def open(self) -> list[OutsideTurn]:
        return self._not_over(self._open)

    def _not_over(self, turns: dict[str, OutsideTurn]) -> list[OutsideTurn]:
        """A turn gets no notice when its session is archived."""
        for turn in [each for each in turns.values() if each.is_over]:
            self._retire(turn)
        return list(turns.values())

    def _retire(self, turn: OutsideTurn) -> None:
        self._open.pop(turn.id, None)
        self._ready.pop(turn.id, None)
        self._over[turn.id] = turn
        if len(self._over) > _FINISHED_TURNS_KEPT:
            del self._over[next(iter(self._over))]

    def get(self, turn_id: str) -> OutsideTurn:
        if turn := self._open.get(turn_id) or self._over.get(turn_id):
            return turn
        raise ApiError(status=404, hint=f"no turn {quoted(turn_id)}; GET /turns lists those open")

    def untaken(self, outsider: Outsider) -> OutsideTurn | None:
        offered = (turn for turn in self._not_over(self._ready) if not turn.is_taken)
        return next((turn for turn in offered if turn.played_by() is outsider), None)

    def deciding(self) -> list[OutsideTurn]:
        """The turns whose program is about to send a step."""
        ready = self._not_over(self._ready)
        return [turn for turn in ready if turn.has_program and not turn.is_overdue]


def _report_view(result: TaskResult | None) -> Json | None:
    return {"ending": result.ending.name.lower(), "text": result.text} if result else None
