"""From one thread's history to its turns: the engine's interpreter, run backwards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.engine.session_errors import KINDS
from emulator.histories.calls import Tools, can_be_scripted
from emulator.histories.events import (
    CALLS,
    CREATED,
    END,
    IDLE,
    RECEIVED,
    REQUIRED,
    RESULTS,
    RUNNING,
    SENT,
    SESSION_IDLE,
    START,
    USAGE,
    Event,
)
from emulator.histories.notes import Notes, fitted, stated
from emulator.histories.threads import History
from emulator.scenario.arguments import ErrorSpec, Refusal, Tokens
from emulator.scenario.templates import escape

UNTIL_INTERRUPTED = "until_interrupted"
NO_TEXT = "(no text)"

_BESIDE_REQUESTS = (USAGE, "session.updated", "workflow_run.phase_")


@dataclass
class Turn:
    message: str = field(compare=False)
    steps: list[Any] = field(default_factory=list)
    begun: bool = field(default=False, compare=False)
    ended: bool = field(default=False, compare=False)
    """No later step would run."""
    has_reported: bool = field(default=False, compare=False)
    open_calls: set[str] = field(default_factory=set, compare=False)
    follows_verdict: bool = field(default=False, compare=False)
    """The turn belongs to a grade, and to no message."""


@dataclass
class Reply:
    """The calls and the messages to other threads that one model request ends with."""

    steps: list[Any]


def each_step(turns: Iterable[Turn]) -> Iterator[Any]:
    for turn in turns:
        for step in turn.steps:
            yield from step.steps if isinstance(step, Reply) else [step]


class Transcriber:
    """What the primary and children have in common. Subclasses say where a turn begins."""

    def __init__(self, history: History, tools: Tools, notes: Notes, *, usage: bool) -> None:
        self.history, self.notes, self._tools = history, notes, tools
        self.turns: list[Turn] = []
        self.turn: Turn | None = None
        self.running = False
        events = history.events
        refused = {event.call_id for event in events if event.result == "deny"}
        self._results = {
            event.call_id: event
            for event in events
            if event.type.startswith("agent.") and event.call_id not in refused
        }
        self._usage = {e.model_request_start_id: e for e in events if usage and e.type == END}
        self._calls: list[Json] = []
        self._reply: Reply | None = None
        self._in_request = self._is_at_budget = False
        self._previous = ""
        self._early_errors: list[Json] = []

    def transcribe(self) -> list[Turn]:
        for event in self.history.events:
            self.read(event)
            if not self.is_beside_requests(event):
                self._previous = event.type
        return self.turns

    def read(self, event: Event) -> None:
        match event.type:
            case "agent.message" if event.text:
                self._write(event, {"say": self.text(event)})
            case "agent.message":
                self.notes.add(event, "left out a message without text")
            case "agent.thinking":
                self._write(event, "think")
            case "agent.thread_context_compacted":
                self.add(event, "compact")
            case "session.error":
                self._error(event)
            case "user.interrupt":
                self.interrupt(event)
            case kind if kind in CALLS:
                self._call(event)
            case kind if kind in RESULTS:
                self._calls = []  # A list that was filtered by type may have no spans.
            case kind if kind == START:
                self._start_request(event)
            case kind if kind == END:
                self._in_request = False
            case kind if kind == RUNNING:
                self.running = True
            case kind if kind in (IDLE, SESSION_IDLE):
                self.rest(event)
            case kind if kind not in REQUIRED:
                self.notes.add(event, f"left out {quoted(kind)}, which no step produces")

    def is_beside_requests(self, event: Event) -> bool:
        """Whether the event can fall between two requests, and be the cause of neither."""
        is_thread_of_run = event.type == CREATED and bool(event.workflow_run_id)
        is_of_pause = self._is_at_budget and event.type.endswith(("status_idle", "status_running"))
        return is_thread_of_run or is_of_pause or event.type.startswith(_BESIDE_REQUESTS)

    def begin(self, message: str) -> Turn:
        self.turns.append(Turn(message))
        return self.turns[-1]

    def add(self, event: Event, step: object) -> bool:
        """False if the step is left out."""
        if self.turn is None:
            self.notes.add(event, "the history starts in the middle of a turn")
            self.turn = self.begin("")
        if self.turn.ended:
            self._note(event, "went on after its turn had ended; left that out")
            return False
        self.turn.steps.append(step)
        self.turn.begun = True
        return True

    def add_to_reply(self, event: Event, step: object) -> bool:
        if self._reply and self.turn and self.turn.steps and self.turn.steps[-1] is self._reply:
            self._reply.steps.append(step)
            return True
        self._reply = Reply([step])
        return self.add(event, self._reply)

    def end(self, event: Event, step: object) -> None:
        self.add(event, step)
        assert self.turn is not None
        self.turn.ended = True

    def text(self, event: Event) -> str:
        if any(block.type != "text" for block in event.content):
            self.notes.add(event, f"kept only the text blocks of an {event.type}")
        return str(escape(event.text or NO_TEXT))

    def open_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if not turn.ended]

    def interrupt(self, event: Event) -> None:
        stopped = self.open_turns()
        if self.running and any(turn is self.turn and turn.begun for turn in stopped):
            self.end(event, {"hold": UNTIL_INTERRUPTED})
            held = f"in the replay it stops at the hold {quoted(UNTIL_INTERRUPTED)}"
            self._note(event, f"was interrupted; {held}")
        for turn in stopped:
            turn.ended = True
        # A message that the model has not begun on uses up no turn.
        self.turns = [turn for turn in self.turns if turn.begun]

    def rest(self, event: Event) -> None:
        self.running = False
        self._is_at_budget |= event.stop_reason.type == "budget_reached"
        if self.turn is None or self.turn.ended:
            return
        if self.turn.follows_verdict and not self.turn.begun:
            self.turn.ended = True
        elif event.stop_reason.type == "refusal":
            details = event.stop_details.model_dump(include={"category", "explanation"})
            refusal = fitted(Refusal, {}, escape(stated(**details)), event, self.notes)
            self.end(event, {"refuse": refusal} if refusal else "refuse")
        elif event.stop_reason.type == "retries_exhausted":  # Its error is in a missing history.
            self.end(event, {"error": {"retry": "exhausted"}})

    def _note(self, event: Event, deed: str) -> None:
        self.notes.add(event, f"{quoted(self.history.agent)} {deed}")

    def _write(self, event: Event, step: object) -> None:
        """A step after a call would be in the next request."""
        if self._in_request and self._calls and self.turn and not self.turn.ended:
            self._note(event, "wrote after a call in one reply; in the replay it writes first")
            self.turn.steps.insert(-1, step)
        else:
            self.add(event, step)

    def _start_request(self, event: Event) -> None:
        if self._previous == END and not self._calls:
            self.add(event, "next_request")
        self.running, self._in_request, self._calls, self._reply = True, True, [], None
        self._is_at_budget = False
        for turn in self.open_turns():
            turn.begun = True
        end = self._usage.get(event.id, event)
        used = stated(**{key: end.model_usage.get(key) for key in Tokens.keys()})  # noqa: SIM118
        if (tokens := fitted(Tokens, {}, used, end, self.notes)) and self.open_turns():
            self.add(event, {"usage": tokens})
        while self._early_errors:
            self.add(event, self._early_errors.pop(0))

    def _call(self, event: Event) -> None:
        if not can_be_scripted(event):
            self.notes.add(event, f"left out a call of {quoted(event.name)}: no such built-in tool")
            return
        if not self._calls:
            self._reply = None  # Calls come first in one.
            self.add_to_reply(event, {"tool": self._calls})
        self._calls.append(self._tools.step(event, self._results.get(event.id), self.notes))

    def _error(self, event: Event) -> None:
        error, retry = event.error, event.error.retry_status.type
        name = error.type if error.type in KINDS else "unknown_error"
        if retry and retry not in KINDS[name].retries:
            name, retry = "unknown_error", retry if retry in KINDS["unknown_error"].retries else ""
        if name != error.type:
            self.notes.add(event, f"wrote unknown_error for an error {quoted(error.type)}")
        kind, extra = KINDS[name], error.model_extra or {}
        retry = retry or kind.retries[0]
        recorded = {key: extra[key] for key in kind.fields if key in extra}
        spec = fitted(ErrorSpec, {"type": name}, recorded, event, self.notes)
        if error.message not in ("", kind.message):
            spec["message"] = escape(error.message)
        if retry != kind.retries[0]:
            spec["retry"] = retry
        step = {"error": spec if len(spec) > 1 else name}
        if retry != "retrying":
            self.end(event, step)
        elif kind.reschedules or self._in_request:
            self.add(event, step)
        else:  # It can precede the message whose turn it belongs to.
            self._early_errors.append(step)


class ChildTranscriber(Transcriber):
    """A child takes its tasks in order. After a report it goes on with the next, if it has one."""

    _reports = 0

    def transcribe(self) -> list[Turn]:
        for turn in super().transcribe():
            match turn.steps:
                case [*before, Reply([{"tell": text}])]:
                    # A child that has told nothing reports what it said last.
                    has_told = any("tell" in step for step in each_step([Turn("", before)]))
                    is_implied = before[-1:] == [{"say": text}] and not has_told
                    turn.steps = before if is_implied else [*before, {"report": text}]
        if self.history.in_run and self.turns:
            self._return_to_run(self.turns[0])
        return self.turns

    def _return_to_run(self, turn: Turn) -> None:
        """No event shows a thread's result, but its run repeats a thread that returns nothing."""
        history = self.history
        if history.is_repeated and not turn.ended:
            turn.steps.append({"report": ""})
        elif turn.ended and not history.is_repeated and not history.repeats:
            if "next_request" in turn.steps:
                turn.steps[turn.steps.index("next_request")] = {"tell": NO_TEXT}
            elif any(e.stop_reason.type == "retries_exhausted" for e in history.events):
                self.notes.add(history.events[-1], "a run's thread failed; the replay repeats it")

    def read(self, event: Event) -> None:
        if event.type == RECEIVED:
            self.begin(event.text)
        if event.type in (RECEIVED, START):
            self._take_next_task()
        if event.type == SENT:
            self._report(event)
        else:
            super().read(event)
        if self.history.is_whole:
            self._track_calls(event)

    def _track_calls(self, event: Event) -> None:
        """With async tools, a child turns to its next task while a call waits, and then back."""
        if event.type in CALLS and self.turn:
            self.turn.open_calls.add(event.id)
        elif event.type in RESULTS and event.type != "user.tool_confirmation":
            for turn in self.open_turns():
                if turn.open_calls == {event.call_id} and not self._in_request:
                    self.turn = turn
                turn.open_calls.discard(event.call_id)

    def is_beside_requests(self, event: Event) -> bool:
        """A further task waits for the one in hand."""
        turn = self.turn
        is_busy = turn is not None and turn.begun and not turn.has_reported
        return (event.type == RECEIVED and is_busy) or super().is_beside_requests(event)

    def rest(self, event: Event) -> None:
        super().rest(event)
        if event.stop_reason.type != "end_turn" or self.history.in_run:
            return
        for turn in self.open_turns():
            turn.ended = turn.begun
            if turn.begun and not turn.has_reported:
                self._note(event, "ended a turn without a report; the replay sends one")

    def _take_next_task(self) -> None:
        turn = self.turn if self.turn and not (self.turn.ended or self.turn.open_calls) else None
        goes_on = self._reports in self.history.additions | self.history.detours
        if turn and (goes_on or not turn.has_reported):
            return
        ready = (each for each in self.open_turns() if not (each.has_reported or each.open_calls))
        if following := next(ready, None):
            if turn:
                turn.ended = True
            self.turn = following

    def _report(self, event: Event) -> None:
        turn = self.turn = self.turn or self.begin("")
        if event.notice and event.notice["failure"] is None:
            self.end(event, {"report": ""})
        else:
            self.add_to_reply(event, {"tell": self.text(event)})
        turn.has_reported = True
        self._reports += 1
