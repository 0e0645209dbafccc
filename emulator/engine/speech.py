"""What an agent says and thinks, with its previews."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from emulator.base import limits
from emulator.base.wire import Json, text_blocks, text_of
from emulator.engine import pauses, routing, spans
from emulator.engine.choices import Quirk
from emulator.engine.log import PREVIEW, Event
from emulator.engine.pauses import Latency, Moment
from emulator.engine.players import Action
from emulator.engine.state import Draft, ModelRequest, Thread, Turn
from emulator.engine.turns import perform

_PIECE_LENGTH = 12


@dataclass(frozen=True)
class Say(Action):
    text: str
    before_pause: bool = False
    """The next action is a pause. The text is previewed at once, and stored after that."""


@dataclass(frozen=True)
class Think(Action):
    pass


@dataclass(frozen=True)
class Emit(Action):
    """A raw event, on this thread's stream alone."""

    event: Json


@perform.register
def _emit(action: Emit, thread: Thread, turn: Turn) -> None:
    routing.publish(thread, action.event, routing.Mirroring.OWN)


@perform.register
def _think(action: Think, thread: Thread, turn: Turn) -> None:
    event = {"type": "agent.thinking", "id": thread.session.ids.new("sevt")}
    _preview(thread, {"type": "event_start", "event": event})
    routing.publish(thread, event)
    pauses.take_time(thread, Moment.THINKING)


@perform.register
def _say(action: Say, thread: Thread, turn: Turn) -> None:
    assert thread.request is not None
    text = turn.last_said = action.text
    spans.write(thread, text)
    event_id, pieces = thread.session.ids.new("sevt"), []
    if thread.log.is_previewed or _writes_slowly(thread):
        event = {"type": "agent.message", "id": event_id}
        _preview(thread, {"type": "event_start", "event": event})
        pieces = _pieces(text)
        if thread.session.choices.quirk(Quirk.SHED_DELTAS):
            del pieces[len(pieces) // 2 :]
    thread.request.draft = Draft(event_id, text, deque(pieces), action.before_pause)
    _write_on(thread, thread.request, thread.request.draft)


def continue_draft(thread: Thread, request: ModelRequest) -> bool:
    """False if there is none, or if it waits for its pause."""
    draft = request.draft
    if draft is None or (draft.before_pause and not draft.pieces):
        return False
    _write_on(thread, request, draft)
    return True


def note_next_action(request: ModelRequest) -> None:
    """If a draft has waited for a pause, this action is that pause."""
    if request.draft:
        request.draft.before_pause = False


def replay(thread: Thread) -> Iterator[Event]:
    """All that a stream would have had from the thread's start, with previews."""
    for event in thread.log.history:
        if event.type in ("agent.message", "agent.thinking"):
            yield from _whole_preview(
                event.type, event.data["id"], text_of(event.data.get("content", []))
            )
        yield event
    if thread.request and (draft := thread.request.draft):
        yield from _whole_preview("agent.message", draft.id, draft.text)


def _whole_preview(event_type: str, event_id: str, text: str) -> Iterator[Event]:
    yield Event({"type": "event_start", "event": {"type": event_type, "id": event_id}}, PREVIEW)
    yield from (Event(_delta(event_id, piece), PREVIEW) for piece in _pieces(text))


def _writes_slowly(thread: Thread) -> bool:
    return bool(thread.session.choices.ask(Latency(thread, Moment.WRITING)))


def _write_on(thread: Thread, request: ModelRequest, draft: Draft) -> None:
    """Preview the draft, and store it unless a pause comes first."""
    if draft.pieces:
        count = 1 if _writes_slowly(thread) else len(draft.pieces)
        _preview(thread, *[_delta(draft.id, draft.pieces.popleft()) for _ in range(count)])
        pauses.take_time(thread, Moment.WRITING)
    if thread.pause is None and not draft.before_pause:
        request.draft = None
        message = {"type": "agent.message", "id": draft.id, "content": text_blocks(draft.text)}
        routing.publish(thread, message)


def _pieces(text: str) -> list[str]:
    if text.isascii() and "\r" not in text:  # Each code point is then a character.
        starts = range(0, len(text), _PIECE_LENGTH)[: limits.MESSAGE_DELTAS]
        return [text[start : start + _PIECE_LENGTH] for start in starts]
    import regex  # It is slow to import, and to run.

    # `\X` is a character as a reader sees it, so no piece ends inside an accent or an emoji.
    pieces = regex.finditer(rf"\X{{1,{_PIECE_LENGTH}}}", text)
    return [piece[0] for piece in islice(pieces, limits.MESSAGE_DELTAS)]


def _delta(event_id: str, text: str) -> Json:
    delta = {"type": "content_delta", "index": 0, "content": {"type": "text", "text": text}}
    return {"type": "event_delta", "event_id": event_id, "delta": delta}


def _preview(thread: Thread, *previews: Json) -> None:
    if thread.log.is_previewed:
        thread.log.stream(*[Event(data, PREVIEW) for data in previews])
