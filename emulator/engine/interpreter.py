"""One step of one thread."""

from collections.abc import Callable
from typing import Any

from emulator.base import limits
from emulator.base.errors import ScenarioError
from emulator.engine import (
    advisor,
    calls,
    delegation,
    failures,
    outcomes,
    pauses,
    routing,
    spans,
    speech,
    status,
    stopping,
    turns,
    workflows,
)
from emulator.engine.state import ModelRequest, Thread, Turn
from emulator.scenario import steps


def step(thread: Thread) -> None:
    try:
        if not thread.announced:
            status.announce(thread)
            pauses.take_time(thread, 0.06 if thread.is_primary else 0.17)
        elif thread.request:
            _continue_request(thread, thread.request)
        elif outcome := outcomes.evaluating(thread):
            outcomes.end_evaluation(thread, outcome)
        elif turn := calls.answered_turn(thread):
            calls.finish(thread, turn)
        else:
            _start_request_or_rest(thread)
    except ScenarioError as error:
        failures.fail(thread, error)
    status.settle(thread.session)


def _start_request_or_rest(thread: Thread) -> None:
    outcome = None if thread.has_work else outcomes.due(thread)
    if thread.is_blocked or not (thread.has_work or outcome):
        status.rest(thread)
        if thread.on_end and not thread.waiting:
            stopping.terminate(thread)
    elif thread.session.at_budget and not thread.is_advisor:  # A consultation is work in flight.
        status.rest(thread, status.BUDGET_REACHED)
    elif outcome:
        outcomes.start_evaluation(thread, outcome)
    else:
        turns.read_inbox(thread)
        spans.start(thread)
        pauses.take_time(thread, 0.6)


def _continue_request(thread: Thread, request: ModelRequest) -> None:
    turn, draft = thread.turns[0] if thread.turns else None, request.draft
    if draft and (draft.pieces or not draft.before_pause):
        speech.write_on(thread, request, draft)
    elif turn is None:
        spans.end(thread)
        pauses.take_time(thread, 0.1)
    elif turn.steps:
        if draft:
            draft.before_pause = False  # This step is that pause.
        script_step = turn.steps.popleft()
        turn.where = script_step.where
        _check_limits(thread, turn)
        _PLAYERS[type(script_step)](thread, turn, script_step)
    elif turn.task:
        delegation.send_report(thread, turn.task, turn.last_said or "Done.")
    else:
        thread.turns.popleft()


def _check_limits(thread: Thread, turn: Turn) -> None:
    if thread.session.event_count >= limits.SESSION_EVENTS:
        raise ScenarioError.at(turn.where, limits.session_is_full().hint)
    if thread.session.runtime.bytes_stored >= limits.WORLD_BYTES:
        raise ScenarioError.at(turn.where, limits.world_is_full().hint)


def _compact(thread: Thread, turn: Turn, step: steps.Compact) -> None:
    spans.end(thread)
    thread.context.compact()
    routing.publish(thread, {"type": "agent.thread_context_compacted"})


def _usage(thread: Thread, turn: Turn, step: steps.Usage) -> None:
    assert thread.request is not None
    thread.request.tokens = step.usage.model_dump(exclude={"where"})


def _emit(thread: Thread, turn: Turn, step: steps.Emit) -> None:
    event = step.emit.data(turns.lookup(thread, turn))
    routing.publish(thread, event | {"type": str(event["type"])}, routing.Route.OWN)


def _no_turn(thread: Thread, turn: Turn, step: turns.NoTurn) -> None:
    raise ScenarioError.at(step.where, step.problem)


_PLAYERS: dict[type[steps.Step], Callable[[Thread, Turn, Any], None]] = {
    steps.Say: speech.say,
    steps.Think: speech.think,
    steps.Tool: calls.make,
    steps.Delegate: delegation.delegate,
    steps.FollowUp: delegation.follow_up,
    steps.Await: delegation.await_reports,
    steps.Report: delegation.report,
    steps.Hold: lambda thread, turn, step: pauses.hold(thread, step.hold),
    steps.Sleep: lambda thread, turn, step: pauses.delay(thread, "sleep", step.sleep),
    steps.Error: failures.play_error,
    steps.Refuse: failures.play_refusal,
    steps.Compact: _compact,
    steps.Advise: advisor.consult,
    steps.Usage: _usage,
    steps.Workflow: workflows.start,
    steps.StopWorkflow: workflows.stop,
    steps.Emit: _emit,
    turns.NoTurn: _no_turn,
}
