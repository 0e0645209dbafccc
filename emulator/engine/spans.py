"""Model requests: the spans around whatever an agent says and calls."""

from copy import copy
from dataclasses import dataclass

from emulator.base.wire import Json
from emulator.engine import pauses
from emulator.engine.choices import Point
from emulator.engine.players import Action
from emulator.engine.routing import publish
from emulator.engine.state import ModelRequest, Thread, Turn
from emulator.engine.turns import perform
from emulator.engine.usage import count_tokens


@dataclass(frozen=True)
class UseTokens(Action):
    """The counts of this model request, in place of the estimate."""

    tokens: Json


@dataclass(frozen=True)
class Compact(Action):
    pass


@dataclass(frozen=True)
class NextRequest(Action):
    """The model uses a tool that no event shows, so one request directly follows another."""


@dataclass(frozen=True)
class ModelAnswers(Point[Action | None]):
    """What befalls a model request before its player is asked, such as a `stopping.Fail`."""

    thread: Thread
    after_report: bool
    orderly = None


@perform.register
def _next_request(action: NextRequest, thread: Thread, turn: Turn) -> None:
    end(thread)
    pauses.take_time(thread, pauses.Moment.AFTER_REQUEST)


@perform.register
def _use_tokens(action: UseTokens, thread: Thread, turn: Turn | None) -> None:
    assert thread.request is not None
    thread.request.tokens = action.tokens


@perform.register
def _compact(action: Compact, thread: Thread, turn: Turn) -> None:
    end(thread)
    thread.context.compact()
    publish(thread, {"type": "agent.thread_context_compacted"})


def start(thread: Thread, *, after_report: bool) -> None:
    session, event = thread.session, publish(thread, {"type": "span.model_request_start"})
    mishap = (
        session.choices.ask(ModelAnswers(thread, after_report)) if thread.kind.is_public else None
    )
    thread.request = ModelRequest(event.data["id"], after_report, mishap)
    for feature in session.features:
        feature.request_started(thread)


def take_mishap(request: ModelRequest) -> Action | None:
    mishap, request.mishap = request.mishap, None
    return mishap


def write(thread: Thread, output: str | bytes) -> None:
    assert thread.request is not None
    thread.request.output_tokens += count_tokens(output)
    thread.session.runtime.count_stored(len(output))


def will_pause_session(thread: Thread) -> bool:
    """Whether the request, as it is written so far, is the last that the budget allows."""
    request = thread.request
    assert request is not None
    tokens = request.tokens or copy(thread.context).request(max(1, request.output_tokens))
    return any(feature.would_pause(thread, tokens) for feature in thread.session.features)


def charge(thread: Thread, tokens: Json) -> Json:
    """Add a request to the totals, and return its usage as a span shows it."""
    model = thread.agent["model"]
    for usage in (thread.usage, thread.session.usage):
        usage.add_request(model["id"], tokens)
    return tokens | {"speed": model["speed"]}


def end(thread: Thread, *, is_error: bool = False, is_interrupted: bool = False) -> None:
    request, thread.request = thread.request, None
    if request is None:
        return
    tokens = thread.context.request(max(1, request.output_tokens))
    tokens = request.tokens or (dict.fromkeys(tokens, 0) if is_error else tokens)
    # What the grader spends is in the usage of its evaluation.
    if is_interrupted or not thread.kind.is_public:
        tokens = dict.fromkeys(tokens, 0)
    publish(
        thread,
        {
            "type": "span.model_request_end",
            "is_error": is_error,
            "model_request_start_id": request.start_id,
            "model_usage": charge(thread, tokens),
        },
    )
    if thread.agenda.outbox:
        pauses.take_time(thread, pauses.Moment.SENDING)
