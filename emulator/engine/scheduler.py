"""Which thread takes the next step, and what that step is."""

import traceback
from dataclasses import dataclass

from emulator.base import limits
from emulator.base.errors import OWN_WORDS, ScenarioError
from emulator.engine import calls, pauses, reports, spans, speech, status, stopping, turns
from emulator.engine.choices import Point
from emulator.engine.pauses import Moment
from emulator.engine.players import End, NotYet
from emulator.engine.state import ModelRequest, Pause, Runtime, Session, Thread, ThreadKind, Turn
from emulator.engine.transitions import State

# They work for a request or an evaluation that is already in flight, so no limit pauses them.
_PART_OF_A_REQUEST = (ThreadKind.ADVISOR, ThreadKind.GRADER)


@dataclass(frozen=True)
class NextThread(Point[Thread]):
    runnable: list[Thread]
    """In creation order."""

    @property
    def orderly(self) -> Thread:
        """Model requests take the longest on the service, and the one after a report the least."""
        return min(self.runnable, key=_slowness)


def _slowness(thread: Thread) -> int:
    if thread.request is None:
        return 0
    return 1 if thread.request.after_report else 2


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
                abandon(session, report_bug(runtime, error, session.id))
        elif not runtime.clock.tick():
            return False
    return True


def report_bug(runtime: Runtime, error: Exception, session_id: str | None = None) -> str:
    """Fail the test with the traceback, and return what to tell the client."""
    trace = "".join(traceback.format_exception(error)).rstrip()
    runtime.findings.error("internal_error", f"this is a bug in the emulator:\n{trace}", session_id)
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
            _start(thread)
        elif thread.request:
            _continue_request(thread, thread.request)
        elif not any(feature.take_step(thread) for feature in session.features):
            _between_requests(thread)
    except ScenarioError as error:
        session.report_error(error, thread)
        stopping.give_up(thread, str(error))
    except Exception as error:
        session.note_error(problem := report_bug(session.runtime, error, session.id))
        stopping.give_up(thread, problem)
    status.settle(session)
    calls.begin_second_idle(thread)


def _start(thread: Thread) -> None:
    if thread.session.lifecycle.announced is None:
        status.announce_running(thread.session)
        pauses.take_time(thread, Moment.FIRST_START)
    if thread.pause is None:
        status.start(thread)
        pauses.take_time(thread, Moment.READING)


def _between_requests(thread: Thread) -> None:
    if thread.agenda.outbox:
        thread.agenda.outbox.popleft().send()
        if thread.agenda.outbox:
            pauses.take_time(thread, Moment.SENDING)
    elif turn := calls.turn_with_calls_to_run(thread):
        calls.run(thread, turn)
    elif thread.is_blocked or not thread.has_work:
        status.rest(thread)
        if thread.kind.has_one_turn and not thread.agenda.waiting:
            stopping.terminate(thread)
    elif thread.kind not in _PART_OF_A_REQUEST and (reason := thread.session.pause_reason):
        status.rest(thread, reason)
    else:
        after_report = thread.agenda.has_just_reported
        turns.prepare_request(thread)
        spans.start(thread, after_report=after_report)
        pauses.take_time(thread, Moment.MODEL_REQUEST)


def _continue_request(thread: Thread, request: ModelRequest) -> None:
    if mishap := spans.take_mishap(request):
        turns.perform(mishap, thread, None)
        return
    if speech.continue_draft(thread, request):
        return
    if not thread.agenda.turns:
        spans.end(thread)
        pauses.take_time(thread, Moment.AFTER_REQUEST)
        return
    turn = thread.agenda.turns[0]
    action = calls.take_withheld(turn) or turn.moves.next()
    if isinstance(action, NotYet):
        pauses.pause(thread, Pause("player", action.waits_for))
        thread.session.mid_step = thread if action.holds_session else None
    elif isinstance(action, End):
        reports.end_turn(thread, turn)
    else:
        _check_limits(thread.session, turn)
        speech.note_next_action(request)
        turns.perform(action, thread, turn)


def _check_limits(session: Session, turn: Turn) -> None:
    if session.traffic.event_count >= limits.SESSION_EVENTS:
        raise ScenarioError.at(turn.moves.where, limits.session_is_full().hint)
    if session.runtime.bytes_stored >= limits.WORLD_BYTES:
        raise ScenarioError.at(turn.moves.where, limits.world_is_full().hint)
