"""One definition's file, in Markdown, YAML or JSON, read as `ant apply` reads it."""

import io
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted
from emulator.scenario.fields import expected
from emulator.scenario.nodes import Mapping, Node, Scalar, placed
from emulator.scenario.projects.model import ID_PREFIXES, Kind, noun_of
from emulator.scenario.reader import decode, read

MARKDOWN_SUFFIXES = (".md", ".markdown")

_OPENING_FENCE = re.compile(r"\s*---[ \t]*\n")
_CLOSING_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_KIND_IN_STEM = re.compile(r"(?i)(agent|environment|memory_store|deployment)(?:[-_.](.+))?")
_PROSE_KEYS: dict[Kind, str] = {
    "agent": "system",
    "environment": "description",
    "memory_store": "description",
    "deployment": "initial_events",
}


@dataclass(frozen=True)
class DefinitionFile:
    fields: Mapping
    prose: Scalar | None
    """The text below the front matter of a Markdown file, trimmed."""
    warnings: list[Problem]

    def body(self, kind: Kind, path: Path) -> Mapping:
        """The request that creates the resource, with its references as they were written."""
        where, stated_kind = self.fields.where, self.fields.get("type")
        # A key such as `$schema` is for editors, and `type` is for `ant apply` itself.
        body = Mapping(where, (item for item in self.fields.items() if item[0][:1] != "$"))
        if stated_kind == kind:
            del body["type"]
        if self.prose:
            body.update(Mapping(self.prose.where, [_prose_item(kind, self.prose, body)]))
        if kind != "vault" and "name" not in body:
            name = path.stem if stated_kind else default_name(path)
            body.update(Mapping(where, [("name", Scalar.text(name, where))]))
        return body

    def kind(self, path: Path) -> Kind | None:
        """What a file that no lock lists seems to define. Prose alone defines nothing."""
        in_stem = _KIND_IN_STEM.fullmatch(path.stem)
        signs = (
            self.fields.get("type") or _kind_of_folder(path),
            in_stem and in_stem[1].lower(),
            is_markdown(path) and "agent",
        )
        sign = next(filter(None, signs), None) if self.fields else None
        return next((kind for kind in ID_PREFIXES if kind == sign), None)


def is_markdown(path: PurePath) -> bool:
    return path.suffix.lower() in MARKDOWN_SUFFIXES


def default_name(path: Path) -> str:
    """The stem, less the kind: `agent-lead.md` and `lead/agent.md` are both named `lead`."""
    in_stem = None if _kind_of_folder(path) else _KIND_IN_STEM.fullmatch(path.stem)
    return (in_stem and (in_stem[2] or path.parent.name)) or path.stem


@lru_cache(maxsize=256)
def read_definition_file(content: bytes, file: str) -> DefinitionFile:
    text, prose = decode(content, file), None
    if is_markdown(PurePath(file)):
        text, prose = _split(io.StringIO(text, newline=None).read(), file)
    fields, warnings = read_data(text, file)
    if not isinstance(fields, Mapping):
        raise ScenarioError([expected("a definition's keys, a mapping", fields).problem])
    return DefinitionFile(fields, prose, warnings)


def read_data(text: str, file: str) -> tuple[Node, list[Problem]]:
    """YAML or JSON, and its warnings. Unlike a scenario, it may leave a key or all of it empty."""
    nodes, errors, warnings = read(text, file, if_empty=None)
    if errors:
        raise ScenarioError(errors, warnings)
    return nodes, warnings


def _split(text: str, file: str) -> tuple[str, Scalar]:
    """The front matter, on the lines that it has in the file, and the prose."""
    front_matter, prose_start = "", 0
    if opening := _OPENING_FENCE.match(text):
        if not (closing := _CLOSING_FENCE.search(text, opening.end())):
            message = "this front matter is never closed; end it with a line of ---"
            raise ScenarioError.at(Where(file, opening[0].count("\n")), message)
        front_matter = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]
        prose_start = closing.end()
    prose = text[prose_start:].lstrip()
    line = text.count("\n") - prose.count("\n") + 1
    return front_matter, Scalar.text(prose.rstrip(), Where(file, line))


def _prose_item(kind: Kind, prose: Scalar, fields: Mapping) -> tuple[str, Node]:
    if (key := _PROSE_KEYS.get(kind)) is None:
        message = f"a {noun_of(kind)} has no use for text below the front matter"
        raise ScenarioError.at(prose.where, message)
    if key in fields:
        message = f"the text below the front matter is {quoted(key)} too; keep only one of them"
        raise ScenarioError.at(fields.key_places()[key], message)
    if kind != "deployment":
        return key, prose
    message_event = {"type": "user.message", "content": [{"type": "text", "text": str(prose)}]}
    return key, placed([message_event], prose.where)


def _kind_of_folder(path: Path) -> Kind | None:
    folder = path.parent.name.lower()
    return next((kind for kind in ID_PREFIXES if kind != "skill" and folder == f"{kind}s"), None)
