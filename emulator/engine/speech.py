"""`say` and `think`, with their previews."""

from collections import deque
from itertools import islice

from emulator.base import limits
from emulator.base.wire import Json, text_blocks
from emulator.engine import pauses, routing, spans, turns
from emulator.engine.log import PREVIEW, Event
from emulator.engine.state import Draft, ModelRequest, Thread, Turn
from emulator.scenario.steps import Hold, Say, Sleep, Think

_PIECE_LENGTH = 12
_SECONDS_TO_READ_A_PIECE = 0.2


def think(thread: Thread, turn: Turn, step: Think) -> None:
    event = {"type": "agent.thinking", "id": thread.session.ids.new("sevt")}
    _preview(thread, {"type": "event_start", "event": event})
    routing.publish(thread, event)
    pauses.take_time(thread, 0.6)


def say(thread: Thread, turn: Turn, step: Say) -> None:
    assert thread.request is not None
    text = turn.last_said = step.say.text(turns.lookup(thread, turn))
    spans.write(thread, text)
    event_id, settings = thread.session.ids.new("sevt"), thread.session.settings
    before_pause = bool(turn.steps) and type(turn.steps[0]) in (Hold, Sleep)
    pieces = []
    if thread.log.is_previewed or settings.timing.mode == "realistic":
        event = {"type": "agent.message", "id": event_id}
        _preview(thread, {"type": "event_start", "event": event})
        pieces = _pieces(text)
        if settings.quirks.shed_deltas:
            del pieces[len(pieces) // 2 :]
    elif not before_pause:
        _store(thread, event_id, text)
        return
    thread.request.draft = Draft(event_id, text, deque(pieces), before_pause)
    write_on(thread, thread.request, thread.request.draft)


def write_on(thread: Thread, request: ModelRequest, draft: Draft) -> None:
    """Preview the draft, and store it unless a pause comes first."""
    if draft.pieces:
        count = 1 if thread.session.settings.timing.mode == "realistic" else len(draft.pieces)
        _preview(thread, *[_delta(draft, draft.pieces.popleft()) for _ in range(count)])
        pauses.take_time(thread, _SECONDS_TO_READ_A_PIECE)
    if thread.pause is None and not draft.before_pause:
        request.draft = None
        _store(thread, draft.id, draft.text)


def _pieces(text: str) -> list[str]:
    if text.isascii() and "\r" not in text:  # Each code point is then a character.
        starts = range(0, len(text), _PIECE_LENGTH)[: limits.MESSAGE_DELTAS]
        return [text[start : start + _PIECE_LENGTH] for start in starts]
    import regex  # It is slow to import, and to run.

    # `\X` is a character as a reader sees it, so no piece ends inside an accent or an emoji.
    pieces = regex.finditer(rf"\X{{1,{_PIECE_LENGTH}}}", text)
    return [piece[0] for piece in islice(pieces, limits.MESSAGE_DELTAS)]


def _delta(draft: Draft, text: str) -> Json:
    delta = {"type": "content_delta", "index": 0, "content": {"type": "text", "text": text}}
    return {"type": "event_delta", "event_id": draft.id, "delta": delta}


def _store(thread: Thread, event_id: str, text: str) -> None:
    routing.publish(thread, {"type": "agent.message", "id": event_id, "content": text_blocks(text)})


def _preview(thread: Thread, *previews: Json) -> None:
    if thread.log.is_previewed:
        thread.log.stream(*[Event(data, PREVIEW) for data in previews])
