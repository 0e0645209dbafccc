"""What an agent says and thinks, with its previews."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from unicodedata import east_asian_width

from emulator.base import limits
from emulator.base.wire import Json
from emulator.engine import pauses, routing, spans
from emulator.engine.choices import Quirk
from emulator.engine.log import PREVIEW, Event
from emulator.engine.pauses import Latency, Moment
from emulator.engine.players import Action
from emulator.engine.state import Draft, ModelRequest, Thread, Turn
from emulator.engine.turns import perform

_PIECE_LENGTH = 12
_LONGEST_WORD = 64


@dataclass(frozen=True)
class Say(Action):
    text: str
    before_pause: bool = False
    """The next action is a pause. The text is previewed at once, and stored after that."""
    block_starts: tuple[int, ...] = ()
    """The places in the text at which a new content block starts."""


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
    blocks = [text[start:end] for start, end in pairwise([0, *action.block_starts, len(text)])]
    is_slow = _writes_slowly(thread)
    if thread.log.is_previewed or is_slow:
        event = {"type": "agent.message", "id": event_id}
        _preview(thread, {"type": "event_start", "event": event})
        pieces = _pieces(blocks, _words if is_slow else _even_pieces)
        if thread.session.choices.quirk(Quirk.SHED_DELTAS):
            del pieces[len(pieces) // 2 :]
    thread.request.draft = Draft(event_id, blocks, deque(pieces), action.before_pause)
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
            blocks = [each["text"] for each in event.data.get("content", []) if "text" in each]
            yield from _whole_preview(event.type, event.data["id"], blocks)
        yield event
    if thread.request and (draft := thread.request.draft):
        yield from _whole_preview("agent.message", draft.id, draft.blocks)


def _whole_preview(event_type: str, event_id: str, blocks: list[str]) -> Iterator[Event]:
    yield Event({"type": "event_start", "event": {"type": event_type, "id": event_id}}, PREVIEW)
    yield from (Event(_delta(event_id, *piece), PREVIEW) for piece in _pieces(blocks, _even_pieces))


def _writes_slowly(thread: Thread) -> bool:
    return bool(thread.session.choices.ask(Latency(thread, Moment.WRITING)))


def _write_on(thread: Thread, request: ModelRequest, draft: Draft) -> None:
    """Preview the draft, and store it unless a pause comes first."""
    if draft.pieces:
        count = 1 if _writes_slowly(thread) else len(draft.pieces)
        _preview(thread, *[_delta(draft.id, *draft.pieces.popleft()) for _ in range(count)])
        pauses.take_time(thread, Moment.WRITING)
    if thread.pause is None and not draft.before_pause:
        request.draft = None
        content = [{"type": "text", "text": block} for block in draft.blocks]
        routing.publish(thread, {"type": "agent.message", "id": draft.id, "content": content})


def _pieces(blocks: list[str], cut: Callable[[str], Iterable[str]]) -> list[tuple[int, str]]:
    pieces = ((index, piece) for index, block in enumerate(blocks) for piece in cut(block))
    return list(islice(pieces, limits.MESSAGE_DELTAS))


def _even_pieces(text: str) -> Iterable[str]:
    if text.isascii() and "\r" not in text:  # Each code point is then a character.
        return (text[start : start + _PIECE_LENGTH] for start in range(0, len(text), _PIECE_LENGTH))
    import regex  # It is slow to import, and to run.

    # `\X` is a character as a reader sees it, so no piece ends inside an accent or an emoji.
    return (piece[0] for piece in regex.finditer(rf"\X{{1,{_PIECE_LENGTH}}}", text))


def _words(text: str) -> Iterator[str]:
    """Each word with the space before it. Data, and scripts without spaces, are cut evenly."""
    for found in re.finditer(r"\s*\S+|\s+", text):
        word = found[0]
        is_word = len(word.strip()) <= _LONGEST_WORD and "W" not in map(east_asian_width, word)
        yield from [word] if is_word else _even_pieces(word)


def _delta(event_id: str, index: int, text: str) -> Json:
    delta = {"type": "content_delta", "index": index, "content": {"type": "text", "text": text}}
    return {"type": "event_delta", "event_id": event_id, "delta": delta}


def _preview(thread: Thread, *previews: Json) -> None:
    if thread.log.is_previewed:
        thread.log.stream(*[Event(data, PREVIEW) for data in previews])
