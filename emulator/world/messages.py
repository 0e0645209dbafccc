"""An application's side calls to the Messages API, answered with a scenario's text."""

import re
from collections.abc import Iterator

from emulator.base import models
from emulator.base.errors import ApiError, ScenarioError, Where
from emulator.base.text import nearest, quoted
from emulator.base.wire import Json, encode
from emulator.engine.usage import CHARACTERS_PER_TOKEN, count_tokens
from emulator.resources import model_catalog
from emulator.scenario.improvising.unsatisfiable import UnsatisfiableError
from emulator.schema.side_calls import Block, MessageCreate
from emulator.world.scenarios import choosing
from emulator.world.scenarios.library import Library
from emulator.world.services.agent_warnings import unknown_model
from emulator.world.world import World

_MOST_DELTAS = 1000
_ROUTE = Where("POST /v1/messages", 0)


def create(world: World, params: MessageCreate) -> Json:
    if not models.is_supported(params.model):
        raise model_catalog.not_found(params.model)
    for code, warning in unknown_model(params.model):
        world.findings.warn(code, warning)
    try:
        whole = _text_for(world, params)
    except ScenarioError as error:  # The test fails even if the application swallows the 400.
        world.findings.error("scenario_error", str(error))
        raise ApiError(hint=str(error)) from None
    text, stop = _cut_short(whole, params)
    prompt = params.model_dump(include={"system", "messages"}, exclude_none=True)
    return {
        "type": "message",
        "id": world.account.ids.new("msg"),
        "role": "assistant",
        "model": params.model,
        "content": [{"type": "text", "text": text, "citations": None}] if text else [],
        "container": None,
        "diagnostics": None,
        "stop_details": None,
        **stop,
        "usage": {
            "input_tokens": count_tokens(encode(prompt)),
            "output_tokens": count_tokens(text),
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0},
            "inference_geo": None,
            "output_tokens_details": None,
            "server_tool_use": None,
            "service_tier": "standard",
        },
    }


def as_events(message: Json) -> Iterator[Json]:
    """The events in which a stream brings the message."""
    stop = {
        key: message[key] for key in ("container", "stop_details", "stop_reason", "stop_sequence")
    }
    usage = message["usage"]
    begun = {"content": [], "usage": usage | {"output_tokens": 0}, **dict.fromkeys(stop)}
    yield {"type": "message_start", "message": message | begun}
    for index, block in enumerate(message["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block | {"text": ""}}
        yield {"type": "ping"}
        for piece in filter(None, re.split(r"(?=\s)", block["text"], maxsplit=_MOST_DELTAS)):
            delta = {"type": "text_delta", "text": piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    counts = {key: count for key, count in usage.items() if key.endswith("_tokens")}
    yield {"type": "message_delta", "delta": stop, "usage": counts}
    yield {"type": "message_stop"}


def _text_for(world: World, params: MessageCreate) -> str:
    """The text of the first reply that matches, from the most recent scenario on."""
    if params.tool_choice and params.tool_choice.type in ("any", "tool"):
        raise ScenarioError.at(_ROUTE, "the emulator answers with text only, and calls no tool")
    asked = (each.content for each in reversed(params.messages) if each.role == "user")
    message, system = _text_of(next(asked, [])), _text_of(params.system or [])
    scenarios = reversed(world.library.scenarios.values())
    replies = [reply for scenario in scenarios for reply in scenario.document.messages]
    for reply in replies:
        if (text := reply.text_for(message, system)) is not None:
            world.library.played_parts.add(id(reply))
            return text
    if _agents_improvise(world.library):
        return _improvised_text(message, params)
    problem = f"nothing scripts a reply to {quoted(message)}"
    example = f"{{when: {encode(message.strip()[:30]).decode()}, say: YOUR TEXT}}"
    if not replies:
        raise ScenarioError.at(_ROUTE, f"{problem}; add to a scenario: messages: [{example}]")
    conditions = {each.when.source: each for each in reversed(replies) if each.when}
    closest = conditions.get(nearest(message, conditions, cutoff=0) or "", replies[0])
    raise ScenarioError.at(
        closest.where, f'{problem}; mend this one, or add to "messages": {example}'
    )


def _agents_improvise(library: Library) -> bool:
    return library.settings(choosing.without_entry(library)).improvise


def _improvised_text(message: str, params: MessageCreate) -> str:
    """An echo, or JSON that fits the request's schema, since the application will parse that."""
    output = params.output_format or (params.output_config and params.output_config.format)
    if not output or output.json_schema is None:
        return f"You said: {quoted(message)[1:-1]}"
    from emulator.scenario.improvising.samples import sample  # Slow to import.

    try:
        return encode(sample(output.json_schema)).decode()
    except UnsatisfiableError as error:
        problem = f"cannot improvise a reply: nothing was found that satisfies {error}"
        raise ScenarioError.at(_ROUTE, f'{problem}; script one under "messages"') from None


def _text_of(blocks: list[Block]) -> str:
    return "\n".join(block.text or "" for block in blocks if block.type == "text")


def _cut_short(text: str, params: MessageCreate) -> tuple[str, Json]:
    """The part of the text that the request lets the model write, and the stop reason."""
    allowed = text[: params.max_tokens * CHARACTERS_PER_TOKEN]
    if stops := [each for each in params.stop_sequences or () if each in allowed]:
        first = min(stops, key=allowed.index)
        return allowed.partition(first)[0], {"stop_reason": "stop_sequence", "stop_sequence": first}
    reason = "end_turn" if allowed == text else "max_tokens"
    return allowed, {"stop_reason": reason, "stop_sequence": None}
