"""YAML as a person would lay it out: on one line what fits, and long text as a block.

A YAML library picks a style for the whole document, and has no place for a comment on an item.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from emulator.base.text import printable

WIDTH = 100

_LONGEST_KEY = 1024
"""YAML needs a "?" before a longer one."""
_ALWAYS_BLOCK = ("agents", "script", "turns")
_PLAIN = re.compile(r"[\w/(](?!.*(: | #)).*(?<![ :])")
_NOT_TEXT = re.compile(r"null|true|false|[0-9][0-9.e+-]*", re.IGNORECASE)
_FLOW_MARKS = re.compile(r"[,\[\]{}?:]")


@dataclass
class Commented:
    comment: str
    value: Any


def write(comments: list[str], document: dict[str, Any]) -> str:
    lines = [*(f"# {printable(comment)}" for comment in comments), *_block(document, "")]
    return "\n".join(lines) + "\n"


def _block(value: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            # A roster has `agents` too, which is no mapping.
            is_block = key in _ALWAYS_BLOCK and (key != "agents" or not indent)
            name = _flow(key)
            name = name if len(name) < _LONGEST_KEY else f"? {name}\n{indent}"
            yield from _entry(f"{indent}{name}:", item, indent + "  ", is_block=is_block)
        return
    for item in value:
        if isinstance(item, dict) and item and (len(item) == 1 or not _fits(f"{indent}-", item)):
            first, *rest = _block(item, indent + "  ")
            yield from (f"{indent}- {first.lstrip(' ')}", *rest)
        elif isinstance(item, Commented):
            yield from [f"{indent}# {printable(item.comment)}"] if item.comment else []
            yield from _block([item.value], indent)
        else:
            yield from _entry(f"{indent}-", item, indent + "  ")


def _entry(head: str, value: Any, indent: str, *, is_block: bool = False) -> Iterator[str]:
    if isinstance(value, Commented):
        comment = f"{indent[2:]}# {printable(value.comment)}"
        yield from [comment] if value.comment else []
        value = value.value
    if isinstance(value, str) and _is_block_text(value):
        yield f"{head} |" if value.endswith("\n") else f"{head} |-"
        yield from (line and indent + line for line in value.removesuffix("\n").split("\n"))
    elif isinstance(value, str):
        yield f"{head} {_scalar(value)}"
    elif isinstance(value, dict | list) and value and (is_block or not _fits(head, value)):
        yield head
        yield from _block(value, indent)
    else:
        yield f"{head} {_flow(value)}"


def _fits(head: str, value: Any) -> bool:
    return not _needs_lines(value) and len(head) + len(_flow(value)) < WIDTH


def _needs_lines(value: Any) -> bool:
    if isinstance(value, dict):
        return "script" in value or any(map(_needs_lines, value.values()))
    if isinstance(value, list):
        return any(map(_needs_lines, value))
    return isinstance(value, Commented) or (isinstance(value, str) and _is_block_text(value))


def _is_block_text(text: str) -> bool:
    body = text.removesuffix("\n")
    return "\n" in body and body == body.strip() and re.sub("[\n\t]", "", body).isprintable()


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        return _quoted(value) if _FLOW_MARKS.search(value) else _scalar(value)
    return json.dumps(value)


def _scalar(text: str) -> str:
    is_plain = text.isprintable() and _PLAIN.fullmatch(text) and not _NOT_TEXT.fullmatch(text)
    return text if is_plain else _quoted(text)


def _quoted(text: str) -> str:
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    # YAML has the escapes of Python that `printable` writes.
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
