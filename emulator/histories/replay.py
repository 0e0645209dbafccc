"""Playing an imported session in its recorded interleaving.

The history decides only what the service is free to decide: which thread moves next, and when the
client acts. Every event still comes from the engine's own rules, so a history that breaks them is
not reproduced. The session's list leads, and children keep up with it by their timestamps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from emulator.base.errors import ApiError
from emulator.base.wire import Json
from emulator.engine import views
from emulator.engine.choices import Choices, Quirk, QuirkShows
from emulator.engine.players import Action
from emulator.engine.scheduler import NextThread
from emulator.engine.spans import ModelAnswers, UseTokens
from emulator.engine.state import ReportMessage, Thread
from emulator.engine.transitions import State
from emulator.engine.usage import tokens
from emulator.histories import differences
from emulator.histories.client import MESSAGES, SENDS, UPDATED, RecordedClient
from emulator.histories.clock import RecordedClock
from emulator.histories.document import Imported
from emulator.histories.events import (
    ANSWERS,
    END,
    IDLE,
    INTERRUPT,
    RECEIVED,
    RESULTS,
    SENT,
    SESSION_IDLE,
    START,
    STATUSES,
    TERMINATED,
    USAGE,
    Event,
)
from emulator.histories.exports import Export
from emulator.histories.threads import History
from emulator.world.world import Setup, World

_INPUTS = (*SENDS, UPDATED, RECEIVED)


@dataclass(frozen=True)
class Variant:
    """What a history does not state, but may need."""

    quirks: tuple[Quirk, ...] = ()
    async_tools: bool = False


class Replay:
    points = (NextThread, QuirkShows, ModelAnswers)

    def __init__(self, export: Export, imported: Imported, variant: Variant) -> None:
        self._imported, self._quirks = imported, variant.quirks
        self._time = RecordedClock(imported.primary.recorded[0].processed_at)
        self._world = World("verify", Setup((imported.scenario,)), self._time.clock)
        self._client = RecordedClient(
            self._world, export, imported, async_tools=variant.async_tools
        )
        self.session = self._client.session
        self.session.choices = Choices(self)
        self.refused: ApiError | None = None

        self.omitted = differences.omitted(imported.primary.recorded)
        self._expected = [event for event in imported.primary.recorded if event.type != USAGE]
        self._logged = sum(not event.is_unread for event in self._expected)
        self._shown_ids = {event.id for event in self._expected}
        self.position = 0
        """How many of the expected events have been reproduced."""
        self._checked = 0
        self._done: set[int] = set()
        """The places of the client's events that have been sent."""
        self._usage = {
            history: iter([e.model_usage for e in history.recorded if e.type == END])
            for history in imported.histories
        }
        self._chosen = self.session.primary

    def answer(self, point: NextThread | QuirkShows | ModelAnswers) -> Thread | Action | int | None:
        if isinstance(point, NextThread):
            return self._chosen
        if isinstance(point, QuirkShows):
            return int(point.quirk in self._quirks)
        history = next((each for each, thread in self.threads() if thread is point.thread), None)
        used = next(self._usage[history], {}) if history and self._client.knows_costs else {}
        counts = {key: used[key] for key in tokens(0, 0) if isinstance(used.get(key), int)}
        return UseTokens(tokens(0, 0) | counts)

    def threads(self) -> Iterator[tuple[History, Thread]]:
        """Each recorded thread that the replay has by now, with its counterpart."""
        return zip(self._imported.histories, self.public_threads, strict=False)

    @property
    def public_threads(self) -> list[Thread]:
        return self._client.threads

    def play(self) -> None:
        """Until the histories are through, the replay departs from them, or nothing can move."""
        try:
            while self._agrees() and self.position < self._logged and self._move():
                pass
        except ApiError as error:
            self.refused = error
        while self.position >= self._logged and self._catch_up(None):
            pass
        # A history that ends too early shows as such only if the replay goes on.
        if self.position == self._logged and not self._imported.is_running:
            while self.session.lifecycle.announced == "running" and self._step_any():
                pass

    def unread(self) -> list[Json]:
        queued = views.queued_events(self.session, with_reports=True)
        return [event.data for event in queued if event.type == RECEIVED]

    def _agrees(self) -> bool:
        history = self.session.primary.log.history
        while self._checked < len(history):
            event = history[self._checked]
            if event.type != USAGE and event.type not in self.omitted:
                expected = self._expected[self.position : self.position + 1]
                if not expected or expected[0].type != event.type:
                    return False
                self._client.ids[expected[0].id] = event.data["id"]
                self.position += 1
            self._checked += 1
        self._client.ids.update((history.id, thread.id) for history, thread in self.threads())
        return True

    def _move(self) -> bool:
        event = self._expected[self.position]
        if self._catch_up(event) or self._send_unread(event) or self._follow_clock(event):
            return True
        if not self._client.knows_costs and self._is_at_budget():
            if self._enter_requests():
                return True
            self._client.reach_budget()
        actor = self._actor()
        return (
            any(self._bring_about(place) for place in self._inputs_due(actor))
            or self._step(actor)
            or self._steer(actor, event)
            or self._unblock()
        )

    # Whose move it is

    def _actor(self) -> Thread | None:
        """A session's status is published by the step of the thread that changes it."""
        ahead = (self._expected[place] for place in range(self.position, len(self._expected)))
        event = next((e for e in ahead if e.type != "session.status_running"), None)
        if event is None or event.type == SESSION_IDLE:
            return None
        named = event.session_thread_id if event.type != "session.thread_created" else ""
        return self._thread(named) if named else self.session.primary

    def _thread(self, recorded_id: str) -> Thread | None:
        return self.session.threads.get(self._client.ids.get(recorded_id, ""))

    def _step(self, thread: Thread | None) -> bool:
        if thread is None or not thread.is_active or thread.pause:
            return False
        self._chosen = thread
        self._world.run(1)
        return True

    def _step_any(self) -> bool:
        return any(map(self._step, self.session.running))

    def _unblock(self) -> bool:
        """The next event's thread waits for an advisor, a grader, a report or the client."""
        pause = self.session.primary.pause
        awaited = (thread for thread in self.session.running if thread.kind.has_one_turn)
        if pause and pause.kind == "thread" and any(map(self._step, awaited)):
            return True
        inputs = (p for p in range(self.position, len(self._expected)) if self._is_input(p))
        return any(map(self._bring_about, inputs)) or self._step_any()

    # What comes from the client and from children

    def _is_input(self, place: int) -> bool:
        return self._expected[place].type in _INPUTS

    def _inputs_due(self, actor: Thread | None) -> list[int]:
        ahead = range(self.position, len(self._expected))
        if actor is self.session.primary and actor.lifecycle.state is State.STARTING:
            # An interrupt that came before the first request stopped the primary as it started.
            stretch = list(takewhile(lambda p: self._expected[p].type not in (START, IDLE), ahead))
            if any(self._expected[place].type == INTERRUPT for place in stretch):
                return [place for place in stretch if self._is_input(place)]
        fails = self._expected[self.position].stop_reason.type == "retries_exhausted"
        if actor and not actor.is_primary and (actor.agenda.outbox or fails):
            # The reports that are read before this child's must be sent before it.
            reports = (place for place in ahead if self._expected[place].type == RECEIVED)
            return list(
                takewhile(lambda p: self._thread(self._expected[p].peer) is not actor, reports)
            )
        return list(takewhile(self._is_input, ahead))

    def _bring_about(self, place: int) -> bool:
        """False if that input has come already, or cannot come."""
        event = self._expected[place]
        if event.type == RECEIVED:
            return not self._has_arrived(place) and self._step(self._thread(event.peer))
        if place in self._done:
            return False
        if event.type == UPDATED:
            self._done.add(place)
            self._client.update(event)
            return True
        batch = list(self._batch(place))
        self._done.update(batch)
        events = [self._expected[each] for each in batch]
        self._client.send(events + self._interrupt_after(batch[-1]))
        return True

    def _batch(self, place: int) -> Iterator[int]:
        """Had these events come in requests of their own, the service would have reacted between.

        The answers of one request are logged thread by thread, each thread's before its new idle.
        An interrupt logs those that were queued among the results with which it closes other calls.
        """
        ahead = self._expected[place:]
        kinds = MESSAGES if ahead[0].type in MESSAGES else SENDS
        closing = takewhile(lambda e: e.type in kinds or (e.type in RESULTS and e.is_error), ahead)
        is_closing = any(event.type == INTERRUPT for event in closing)
        answered: list[str] = []
        has_idled = False
        for each, event in enumerate(ahead, start=place):
            thread = event.session_thread_id or self._imported.primary.id
            is_same = answered[-1:] == [thread] and not has_idled
            if event.type == INTERRUPT and event.session_thread_id and answered and not is_same:
                return  # In one request with the answers, it would have been logged before them.
            if event.type in kinds and not (has_idled and event.type not in ANSWERS):
                if event.type in ANSWERS and not is_same:
                    if thread in answered:
                        return
                    answered, has_idled = [*answered, thread], False
                is_closing &= event.type != INTERRUPT
                yield each
            elif is_same and event.type == IDLE and event.stop_reason.type == "requires_action":
                has_idled = True
            elif not is_closing:
                return

    def _interrupt_after(self, place: int) -> list[Event]:
        """A child that ends its turn on an answer, without running, was interrupted."""
        return [
            Event(where=idle.where, type=INTERRUPT, session_thread_id=idle.session_thread_id)
            for answer, idle in pairwise(self._expected[place : place + 2])
            if answer.type in ANSWERS and answer.session_thread_id == idle.session_thread_id
            if idle.type == IDLE and idle.stop_reason.type == "end_turn"
        ]

    def _has_arrived(self, place: int) -> bool:
        sender = self._expected[place].peer
        needed = sum(
            e.from_session_thread_id == sender for e in self._expected[self.position : place + 1]
        )
        inbox, thread = self.session.primary.agenda.inbox, self._thread(sender)
        return needed <= sum(isinstance(m, ReportMessage) and m.sender is thread for m in inbox)

    def _steer(self, child: Thread | None, event: Event) -> bool:
        """The session's list shows only the effect of interrupting or archiving a child."""
        if child is None or child.is_primary or child.status == "terminated":
            return False
        if event.type == TERMINATED:
            self._client.archive(child)
            return True
        if event.stop_reason.type == "end_turn" and (child.pause or child.open_calls):
            self._client.interrupt(child)
            return not (child.pause or child.open_calls)  # A workflow run's thread ignores it.
        return False

    # What only the children's own lists show

    def _catch_up(self, until: Event | None) -> bool:
        """Move the child whose next event is the earliest, if that came before this one."""
        due = [
            (event.processed_at, number, thread)
            for number, (history, thread) in enumerate(self.threads())
            if not thread.is_primary and (event := _next_event(history, thread))
            if event.processed_at and event.id not in self._shown_ids and event.type not in STATUSES
            if until is None or (until.processed_at and event.processed_at <= until.processed_at)
            if not (_may_report(event) and self._is_too_early(history))
        ]
        return any(self._step(thread) for _, _, thread in sorted(due))

    def _is_too_early(self, child: History) -> bool:
        """A report takes a moment to arrive, in which the primary may idle, or get a message."""
        for place in range(self.position, len(self._expected)):
            event = self._expected[place]
            if event.type == RECEIVED and not self._has_arrived(place):
                return event.peer != child.id
            if event.type in MESSAGES and place not in self._done:
                return True
            if event.type == IDLE and event.session_thread_id == self._imported.primary.id:
                return event.stop_reason.type == "end_turn"
        return False

    def _send_unread(self, until: Event) -> bool:
        """An unread report is listed last. Without its child's history, only its time places it."""
        return any(
            self._bring_about(place)
            for place in range(self._logged, len(self._expected))
            if (at := self._expected[place].processed_at) and until.processed_at
            if at <= until.processed_at
        )

    # Time and money

    def _follow_clock(self, event: Event) -> bool:
        """True if that brought an event about, as it does a grader's heartbeat."""
        before = len(self.session.primary.log.history)
        self._time.run_to(event)
        return len(self.session.primary.log.history) > before

    def _is_at_budget(self) -> bool:
        """A thread's idle and the session's come in one step."""
        first, *rest = self._expected[self.position : self.position + 2]
        events = [first, *(event for event in rest if event.type == SESSION_IDLE)]
        return any(event.stop_reason.type == "budget_reached" for event in events)

    def _enter_requests(self) -> bool:
        """A child that is not seen to pause at the budget was in a request when it was reached."""
        ahead = self._expected[self.position :]
        paused = {e.session_thread_id for e in ahead if e.stop_reason.type == "budget_reached"}
        return any(
            self._step(thread)
            for history, thread in self.threads()
            if not history.is_whole and history.id not in paused
            if thread.lifecycle.state is State.RUNNING and thread.has_work and not thread.request
        )


def _may_report(event: Event) -> bool:
    return event.type == SENT or (event.type == END and event.is_error)


def _next_event(history: History, thread: Thread) -> Event | None:
    """The end of a history is played after the child's start and its task."""
    index = len(thread.log.history) - (0 if history.is_whole else 2)
    return (
        history.recorded[max(0, index)]
        if index < len(history.recorded) and history.recorded
        else None
    )
