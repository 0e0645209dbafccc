"""One step of one thread."""

from collections.abc import Callable
from typing import Any

from emulator.base.errors import ScenarioError
from emulator.base.wire import text_blocks
from emulator.engine import calls, delegation, endings, pauses, routing, spans, status, turns
from emulator.engine.state import ModelRequest, Thread, Turn
from emulator.scenario import steps


def step(thread: Thread) -> None:
    try:
        if not thread.announced:
            status.announce(thread)
        elif thread.request:
            _continue_request(thread, thread.request)
        elif turn := calls.answered_turn(thread):
            calls.finish(thread, turn)
        elif not thread.open_calls and (thread.inbox or thread.turns or thread.owes_request):
            turns.read_inbox(thread)
            spans.start(thread)
        else:
            status.rest(thread)
    except ScenarioError as error:
        endings.fail(thread, error)
    status.settle(thread.session)


def _continue_request(thread: Thread, request: ModelRequest) -> None:
    turn = thread.turns[0] if thread.turns else None
    if request.draft:
        routing.publish(thread, request.draft)
        request.draft = None
    elif turn is None:
        spans.end(thread)
    elif turn.steps:
        _play_next(thread, turn)
    elif turn.task:
        delegation.send_report(thread, turn.task, turn.last_said or "Done.")
    else:
        thread.turns.popleft()


def _play_next(thread: Thread, turn: Turn) -> None:
    script_step = turn.steps.popleft()
    turn.where = script_step.where
    _PLAYERS[type(script_step)](thread, turn, script_step)


def _say(thread: Thread, turn: Turn, step: steps.Say) -> None:
    assert thread.request is not None
    text = turn.last_said = step.say.text(turns.lookup(thread, turn))
    spans.write(thread, text)
    message = {"type": "agent.message", "content": text_blocks(text)}
    if turn.steps and isinstance(turn.steps[0], steps.Hold | steps.Sleep):
        thread.request.draft = message
        _play_next(thread, turn)
    else:
        routing.publish(thread, message)


def _think(thread: Thread, turn: Turn, step: steps.Think) -> None:
    routing.publish(thread, {"type": "agent.thinking"})


def _emit(thread: Thread, turn: Turn, step: steps.Emit) -> None:
    event = step.emit.data(turns.lookup(thread, turn))
    routing.publish(thread, event | {"type": str(event["type"])}, routing.Route.OWN)


def _no_turn(thread: Thread, turn: Turn, step: turns.NoTurn) -> None:
    raise ScenarioError.at(step.where, step.problem)


_PLAYERS: dict[type[steps.Step], Callable[[Thread, Turn, Any], None]] = {
    steps.Say: _say,
    steps.Think: _think,
    steps.Tool: calls.make,
    steps.Delegate: delegation.delegate,
    steps.FollowUp: delegation.follow_up,
    steps.Await: delegation.await_reports,
    steps.Report: delegation.report,
    steps.Hold: lambda thread, turn, step: pauses.hold(thread, step.hold),
    steps.Sleep: lambda thread, turn, step: pauses.delay(thread, "sleep", step.sleep),
    steps.Emit: _emit,
    turns.NoTurn: _no_turn,
}
