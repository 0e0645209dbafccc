"""Which thread takes the next step, and what that step is."""

import traceback
from dataclasses import dataclass

from emulator.base import limits
from emulator.base.errors import OWN_WORDS, ScenarioError
from emulator.engine import calls, delegation, pauses, spans, speech, status, stopping, turns
from emulator.engine.choices import Point
from emulator.engine.pauses import Moment
from emulator.engine.players import End, NotYet
from emulator.engine.state import ModelRequest, Pause, Runtime, Session, Thread, ThreadKind, Turn
from emulator.engine.transitions import State


@dataclass(frozen=True)
class NextThread(Point[Thread]):
    runnable: list[Thread]
    """In creation order."""
    name = "next_thread"

    @property
    def orderly(self) -> Thread:
        """A model request is what takes time on the service, so all else overtakes it."""
        return next((each for each in self.runnable if each.request is None), self.runnable[0])


def run(runtime: Runtime, steps: int) -> bool:
    """Take up to this many steps, firing timers once nothing else can move. True if more remain."""
    for _ in range(steps):
        if runtime.busy:
            session = next(iter(runtime.busy))
            del runtime.busy[session]
            try:
                if thread := _next_thread(session):
                    _step(thread)
                    runtime.busy[session] = None
            except Exception as error:
                abandon(session, report_bug(runtime, error))
        elif not runtime.clock.tick():
            return False
    return True


def report_bug(runtime: Runtime, error: Exception) -> str:
    """Fail the test with the traceback, and return what to tell the client."""
    trace = "".join(traceback.format_exception(error)).rstrip()
    runtime.findings.error("internal_error", f"this is a bug in the emulator:\n{trace}")
    return f"this is a bug in the emulator: {error!r}"


def abandon(session: Session, problem: str) -> None:
    """For a bug after which no turn can be ended in order. No client is left waiting."""
    status.abandon(session)
    session.note_error(problem)
    for thread in session.threads.values():
        for cursor in thread.log.cursors:
            cursor.fail(OWN_WORDS + problem)


def _next_thread(session: Session) -> Thread | None:
    if thread := session.mid_step:
        if thread.pause and thread.pause.kind == "player":
            return None
        session.mid_step = None
        if thread.request and not thread.pause:
            return thread
    runnable = [thread for thread in session.running if thread.pause is None]
    return session.choices.ask(NextThread(runnable)) if runnable else None


def _step(thread: Thread) -> None:
    session = thread.session
    try:
        if thread.lifecycle.state is not State.RUNNING:
            status.start(thread)
            pauses.take_time(thread, Moment.READING)
        elif thread.request:
            _continue_request(thread, thread.request)
        elif not any(feature.take_step(thread) for feature in session.features):
            _between_requests(thread)
    except ScenarioError as error:
        session.report_error(error)
        stopping.give_up(thread, str(error))
    except Exception as error:
        session.note_error(problem := report_bug(session.runtime, error))
        stopping.give_up(thread, problem)
    status.settle(session)


def _between_requests(thread: Thread) -> None:
    if turn := calls.answered_turn(thread):
        calls.finish(thread, turn)
    elif thread.is_blocked or not thread.has_work:
        status.rest(thread)
        if thread.kind.has_one_turn and not thread.agenda.waiting:
            stopping.terminate(thread)
    # A consultation belongs to a request that is already in flight.
    elif thread.kind is not ThreadKind.ADVISOR and (reason := thread.session.pause_reason):
        status.rest(thread, reason)
    else:
        turns.prepare_request(thread)
        spans.start(thread)
        pauses.take_time(thread, Moment.MODEL_REQUEST)


def _continue_request(thread: Thread, request: ModelRequest) -> None:
    if speech.continue_draft(thread, request):
        return
    if not thread.agenda.turns:
        spans.end(thread)
        pauses.take_time(thread, Moment.AFTER_REQUEST)
        return
    turn = thread.agenda.turns[0]
    action = turn.moves.next()
    if isinstance(action, NotYet):
        pauses.pause(thread, Pause("player", action.waits_for))
        thread.session.mid_step = thread if action.holds_session else None
    elif isinstance(action, End):
        delegation.end_turn(thread, turn)
    else:
        _check_limits(thread.session, turn)
        speech.note_next_action(request)
        turns.perform(action, thread, turn)


def _check_limits(session: Session, turn: Turn) -> None:
    if session.traffic.event_count >= limits.SESSION_EVENTS:
        raise ScenarioError.at(turn.moves.where, limits.session_is_full().hint)
    if session.runtime.bytes_stored >= limits.WORLD_BYTES:
        raise ScenarioError.at(turn.moves.where, limits.world_is_full().hint)
