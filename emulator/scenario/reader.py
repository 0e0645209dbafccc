"""From the text of a YAML 1.2 or JSON file to nodes.

It also catches the ways in which YAML silently reads a sentence as something else.
"""

import io
import json
import math
import re
import unicodedata
import warnings
from bisect import bisect_right
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml import nodes as yaml
from ruamel.yaml.error import MarkedYAMLError, YAMLWarning
from ruamel.yaml.reader import ReaderError

from emulator.base import limits
from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import canonical, quoted
from emulator.scenario.nodes import MAX_DEPTH, Flawed, Mapping, Node, Scalar, Sequence, words

MAX_BYTES = 2 * 1024 * 1024
MAX_NODES = 200_000
MAX_CHARACTERS = limits.WORLD_BYTES  # No world could play more.

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_COMMA = "quote text that contains a comma"
_TEXT_STEPS = ("say", "report", "tell", "advise")
_CORE_TAG = "tag:yaml.org,2002:"
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_CUT_BY_COMMENT = re.compile(r"[ \t]+#[^\s#]\S*")
# Text copied from a web page has these where YAML needs a space: in the indent, or after a key.
_ODD_SPACE = re.compile(r"""^[ -]*(?:[\w"'*.-]+:)?[\xa0\u2000-\u200b\u202f\u3000]""", re.MULTILINE)
# A JSON string may hold these as they are. YAML reads some as line breaks, and refuses the rest.
_RAW_ONLY_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_JSON_COMMENT = re.compile(r"^[ \t]*//", re.MULTILINE)
_SYNTAX_ADVICE = {
    "mapping values are not allowed": 'quote text that contains ": ", and check the indentation',
    "'\\t'": "indent with spaces, not tabs",
    "cannot start any token": "quote text that starts with a symbol",
    "undefined alias": 'quote text that starts with "*"',
    "alphabetic or numeric character": 'quote text that starts with "*" or "&"',
    "expected ',' or": 'close the bracket, or quote text that contains ": ", "?" or brackets',
    "expected <block end>": "check the indentation, and quote text that starts with a symbol",
    "unknown escape": "use single quotes around text that contains a backslash",
    "another document": "a file holds one scenario",
}


def decode(content: bytes, source: str, max_bytes: int = MAX_BYTES) -> str:
    if len(content) > max_bytes:
        raise ScenarioError.at(Where(source), f"larger than {max_bytes // 2**20} MiB")
    try:
        # YAML and JSON share the rule that tells UTF-8 from UTF-16 and UTF-32.
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ScenarioError.at(Where(source, line), "not UTF-8; save the file as UTF-8") from None


def read(
    text: str, source: str, if_empty: str | None = "the scenario is empty; it needs `agents`"
) -> tuple[Node, list[Problem], list[Problem]]:
    """The document, the errors that could be read past, and warnings.

    With None for `if_empty`, nothing is too empty: a key without a value is null, as in any YAML.
    """
    text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    if _is_json(text):
        text = text.replace("\t", " ")  # JSON may be indented with tabs; YAML may not.
        text = _RAW_ONLY_IN_JSON.sub(lambda char: f"\\u{ord(char[0]):04x}", text)
    if (root := _compose(text, source)) is None:
        if if_empty is None:
            return Mapping(Where(source)), [], []
        if text.strip() and "\n" not in text:
            if_empty += " (if curl has joined its lines, post it with --data-binary)"
        raise ScenarioError.at(Where(source), if_empty)
    reader = _Reader(text, source, allows_empty=if_empty is None)
    return reader.convert(root, depth=0), reader.problems, reader.warnings


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _compose(text: str, source: str) -> Any:
    line, parser = 1, YAML(typ="safe", pure=True)
    parser.max_depth = MAX_DEPTH + 1  # Before ruamel.yaml 0.19, only Python's own limit stops it.
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            return parser.compose(text)
    except MarkedYAMLError as error:
        # What was never closed is found at the end of the file, but the fault is at its start.
        unclosed = error.context_mark and re.search("stream|could not find", error.problem or "")
        line = (error.context_mark if unclosed else error.problem_mark).line + 1
        problem = error.problem or error.context
        if "maximum depth" in problem:
            problem = _TOO_DEEP
        if advice := next((a for sign, a in _SYNTAX_ADVICE.items() if sign in problem), None):
            problem += f"; {advice}"
        read = "\n".join(text.split("\n")[: error.problem_mark.line + 1])
        if text.startswith("```", error.problem_mark.index):
            problem = "a Markdown fence is not part of a scenario; delete this line"
        elif text.lstrip().startswith(("{", "//")) and (comment := _JSON_COMMENT.search(read)):
            line = read.count("\n", 0, comment.start()) + 1
            problem = 'JSON has no "//" comments; delete this one'
        elif odd := _ODD_SPACE.search(read):
            line, problem = _odd_space(odd)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        problem = f"the control character U+{error.character:04X} is not allowed"
    except RecursionError:
        problem = _TOO_DEEP
    except (AssertionError, ValueError, OverflowError) as error:  # A bad directive or escape.
        problem = f"not valid YAML: {error}"
    raise ScenarioError.at(Where(source, line), problem)


def _odd_space(found: re.Match[str]) -> tuple[int, str]:
    """Its line, and what is wrong."""
    space = found[0][-1]
    name = f"U+{ord(space):04X} ({unicodedata.name(space).lower()})"
    line = found.string.count("\n", 0, found.start()) + 1
    return line, f"{name} is not a space to YAML; type a plain one in its place"


def _is_plain(node: Any) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _ends_in_bare_text(step: Any) -> bool:
    if not isinstance(step, yaml.MappingNode) or len(step.value) != 1:
        return False
    key, text = step.value[0]
    unbraced = step.start_mark.index == key.start_mark.index
    return unbraced and key.value in _TEXT_STEPS and _is_plain(text)


def _meaning(text: str) -> str | float | None:
    """YAML's core types, less the forms that JSON lacks: `007` and `1_000` stay text."""
    if text in ("null", "Null", "NULL", "~"):
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[2] or number[3] else int(text)
        return value if math.isfinite(value) else text
    return text


class _Reader:
    def __init__(self, text: str, source: str, *, allows_empty: bool) -> None:
        self._text, self._source, self._allows_empty = text, source, allows_empty
        self._count = self._characters = 0
        self._scalars: dict[Any, Scalar] = {}
        self._odd_spaces = list(_ODD_SPACE.finditer(text))
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []

    def convert(self, node: Any, depth: int) -> Node:
        where = self._where(node)
        self._count += 1
        if depth > MAX_DEPTH:
            raise ScenarioError.at(where, _TOO_DEEP)
        if self._count > MAX_NODES:
            raise ScenarioError.at(where, f"more than {MAX_NODES} values, with aliases expanded")
        if isinstance(node, yaml.MappingNode):
            value = self._mapping(node, depth + 1)
        elif isinstance(node, yaml.SequenceNode):
            value = self._sequence(node, depth + 1)
        else:
            value = self._scalar(node)
        if not str(node.tag).startswith(_CORE_TAG):
            return self._refuse(node, 'quote text that starts with "!"', value)
        return value

    def _scalar(self, node: Any) -> Scalar:
        self._characters += len(node.value)
        if self._characters > MAX_CHARACTERS:
            problem = f"more than {MAX_CHARACTERS} characters, with aliases expanded"
            raise ScenarioError.at(self._where(node), problem)
        if node not in self._scalars:  # Its aliases share it, and so take no memory.
            self._scalars[node] = self._read_scalar(node)
        return self._scalars[node]

    def _read_scalar(self, node: Any) -> Scalar:
        where = self._where(node)
        try:
            # JSON escapes a character beyond U+FFFF as two halves, which YAML leaves apart.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise ScenarioError.at(where, "a \\u escape is half a character") from None
        if not _is_plain(node) or node.tag == _CORE_TAG + "str":
            value: str | float | None = text
        else:
            value = _meaning(text)
        if _is_plain(node):  # In quoted text or a block, any space is the text's own.
            self._check_spaces(node)
        if _is_plain(node) and (cut := _CUT_BY_COMMENT.match(self._text, node.end_mark.index)):
            message = f"{quoted(cut[0].strip())} starts a comment; quote the text to keep it"
            self.warnings.append(Problem(where, message))
        return Scalar(text, where, value)

    def _mapping(self, node: Any, depth: int) -> Node:
        inherited: dict[str, Node] = {}
        own: dict[str, Node] = {}
        firsts: dict[str, tuple[Scalar, Node]] = {}
        lost_keys = None
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                advice = 'quote text that starts with "{" or "["'
                lost_keys = self._refuse(key_node, f"a key must be text; {advice}")
                continue
            key = self._scalar(key_node)
            is_empty = _is_plain(value_node) and not value_node.value
            if is_empty and self._allows_empty:
                own[key] = Scalar("null", key.where, None)
                continue
            if is_empty:
                advice = f"; {_COMMA}" if node.flow_style else ""
                own[key] = self._refuse(key_node, f"{quoted(key)} has no value{advice}")
                continue
            value = self.convert(value_node, depth)
            if key_node.tag == _CORE_TAG + "merge":
                for part in value if isinstance(value, Sequence) else [value]:
                    if isinstance(part, Mapping):
                        inherited = part | inherited
                    else:
                        lost_keys = self._refuse(value_node, '"<<" merges mappings only')
            elif canonical(key) not in firsts:
                own[key], firsts[canonical(key)] = value, (key, value)
            else:
                first, earlier = firsts[canonical(key)]
                message = f"duplicate key {quoted(key)}, first used on line {first.where.line}"
                own[first] = self._refuse(key_node, message, earlier, value)
        mapping = Mapping(self._where(node), (inherited | own).items())
        return mapping if lost_keys is None else Flawed.of(lost_keys.problem, words(mapping))

    def _sequence(self, node: Any, depth: int) -> Sequence:
        """`[say: Sorry, refuse]` is valid YAML, but may not be the two steps that it reads as."""
        items = Sequence(self._where(node))
        in_text, rest_of_text = False, None
        for item in node.value:
            value = self.convert(item, depth)
            if in_text and _is_plain(item):
                reading = f"{quoted(item.value)} would be a step of its own"
                message = f"{reading}; {_COMMA}, or the text before a bare step"
                value = rest_of_text = rest_of_text or self._refuse(item, message, value)
            else:
                in_text, rest_of_text = node.flow_style and _ends_in_bare_text(item), None
            items.append(value)
        return items

    def _check_spaces(self, node: Any) -> None:
        index = bisect_right(self._odd_spaces, node.start_mark.index, key=re.Match.end)
        if index < len(self._odd_spaces) and self._odd_spaces[index].end() <= node.end_mark.index:
            line, message = _odd_space(self._odd_spaces[index])
            raise ScenarioError.at(Where(self._source, line), message)

    def _where(self, node: Any) -> Where:
        return Where(self._source, node.start_mark.line + 1)

    def _refuse(self, node: Any, message: str, *written: Node) -> Flawed:
        self.problems.append(Problem(self._where(node), message))
        return Flawed.of(self.problems[-1], " ".join(map(words, written)))
