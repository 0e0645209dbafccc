"""An event in a few words, for a terminal."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from emulator.base.text import printable, quoted
from emulator.base.wire import Json, text_of

Mask = Callable[[Any], Any]

_as_json = json.JSONEncoder(ensure_ascii=False).encode


def summary(event: Json, thread_names: Mapping[str, str], mask: Mask = lambda value: value) -> str:
    """`mask` sees each value before it is shortened, since half a secret does not look like one."""
    try:
        return printable(" ".join(filter(None, _words(event, thread_names, mask))))
    except (AttributeError, KeyError, TypeError):  # A raw event may have any shape.
        return ""


def _words(event: Json, thread_names: Mapping[str, str], mask: Mask) -> list[str]:
    words = []
    if "agent_name" in event:
        words.append(thread_names.get(event["session_thread_id"], event["agent_name"]))
    for way, key in (("to", "to_session_thread_id"), ("from", "from_session_thread_id")):
        if peer := event.get(key):
            name = thread_names.get(peer) or event.get(f"{way}_agent_name", "the primary")
            words.append(f"{way} {name}:")
    if "input" in event:
        arguments = _as_json(mask(event["input"]))
        words += [event["name"], quoted(arguments, 60)[1:-1], event.get("evaluated_permission", "")]
        words.append(event["id"])
    if "result" in event and "tool_use_id" in event:
        words += [event["result"], event["tool_use_id"]]
    if event["type"].startswith("workflow_run."):
        words += [event.get("name", ""), event.get("result", {}).get("type", "")]
    if "outcome_id" in event:
        words.append(event.get("result") or quoted(event.get("description", ""), 60).strip('"'))
    if event.get("is_error"):
        words.append("error")
    if "content" in event and (text := text_of(event["content"])):
        words.append(quoted(mask(text), 60))
    if reason := event.get("stop_reason"):
        words.append(f"({reason['type']})")
    if error := event.get("error"):
        words.append(f"{error['type']}: {mask(error['message'])}")
    if "session_thread_id" in event and "agent_name" not in event:
        words.append(
            f"[{thread_names.get(event['session_thread_id'], event['session_thread_id'])}]"
        )
    return words
