"""YAML as a person would lay it out: on one line what fits, and long text as a block."""

import io
import re
import sys
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from emulator.base.text import printable

WIDTH = 100

_INDENT = 2
_ALWAYS_BLOCK = ("script", "turns")
# The library would leave some of these bare, such as "tRue" and "? a", or use single quotes.
_QUOTED = re.compile(r"^[^\w/(]|: | #|^(true|false)$", re.IGNORECASE)


@dataclass
class Commented:
    comment: str
    value: Any


def write(comments: list[str], document: dict[str, Any]) -> str:
    root = _styled(document, 0, 0, is_block=True)
    root.yaml_set_start_comment("\n".join(map(printable, comments)))
    yaml, text = YAML(), io.StringIO()
    yaml.indent(mapping=_INDENT, sequence=2 * _INDENT, offset=_INDENT)
    yaml.width = sys.maxsize  # Text is never folded.
    yaml.representer.add_representer(type(None), _null)
    yaml.dump(root, text)
    return text.getvalue()


def _null(representer: Any, _: None) -> Any:
    """A scenario refuses a key with no value, which is how the library writes a null."""
    return representer.represent_scalar("tag:yaml.org,2002:null", "null")


def _styled(value: Any, indent: int, column: int, *, is_block: bool = False) -> Any:
    """The value's node. It starts at `column` if it fits there, and else on lines at `indent`."""
    if isinstance(value, str):
        return LiteralScalarString(value) if _is_block_text(value) else _one_line(value)
    if not isinstance(value, dict | list):
        return value
    is_flow = not value or not (is_block or _needs_lines(value) or column + _width(value) > WIDTH)
    node = CommentedMap() if isinstance(value, dict) else CommentedSeq()
    for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
        item = entry.value if isinstance(entry, Commented) else entry
        if isinstance(node, CommentedMap):
            opens = key in _ALWAYS_BLOCK or (key == "agents" and not indent)
            start, key = indent + len(f"{key}: "), _one_line(str(key))
            node[key] = _styled(item, indent + _INDENT, start, is_block=opens and not is_flow)
        else:
            is_step = isinstance(item, dict) and len(item) == 1 and not is_flow
            node.append(_styled(item, indent + _INDENT, indent + len("- "), is_block=is_step))
        if isinstance(entry, Commented) and entry.comment:
            node.yaml_set_comment_before_after_key(key, printable(entry.comment), indent)
    if is_flow:
        node.fa.set_flow_style()
    return node


def _width(value: Any) -> int:
    """Of the value on one line, with its separator."""
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return sum(map(_width, parts)) + len("[]")
    return len(f"{value}, ")


def _needs_lines(value: Any) -> bool:
    if isinstance(value, dict):
        return "script" in value or any(map(_needs_lines, value.values()))
    if isinstance(value, list):
        return any(map(_needs_lines, value))
    return isinstance(value, Commented) or (isinstance(value, str) and _is_block_text(value))


def _is_block_text(text: str) -> bool:
    body = text.removesuffix("\n")
    return "\n" in body and body == body.strip() and re.sub("[\n\t]", "", body).isprintable()


def _one_line(text: str) -> str:
    is_plain = text.isprintable() and not _QUOTED.search(text)
    return text if is_plain else DoubleQuotedScalarString(text)
