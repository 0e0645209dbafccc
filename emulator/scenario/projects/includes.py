"""Paths among an agent's `tools` and `mcp_servers`, which stand for the objects in those files."""

from collections.abc import Iterator
from pathlib import Path

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.scenario.folders import SUFFIXES, Files
from emulator.scenario.nodes import Node, Scalar, Sequence
from emulator.scenario.projects.documents import read_data
from emulator.scenario.projects.paths import glob, is_glob, joined, unreadable
from emulator.scenario.projects.references import text_in
from emulator.scenario.reader import decode

INCLUDING_KEYS = ("tools", "mcp_servers")


def with_includes(items: Node, folder: Path, files: Files) -> Node:
    if not isinstance(items, Sequence):
        return items
    expanded = Sequence(items.where)
    for item in items:
        expanded += _included(path, folder, files) if (path := text_in(item)) else [item]
    return expanded


def _included(written: Scalar, folder: Path, files: Files) -> Iterator[Node]:
    paths = [joined(folder, written)]
    if is_glob(written):
        paths = [each for each in glob(folder, written, files) if each.suffix.lower() in SUFFIXES]
        if not paths:
            raise ScenarioError.at(written.where, f"{quoted(written)} matches no YAML or JSON file")
    for path in paths:
        try:
            content = files.content(path)
        except OSError as error:
            message = f"the included file {quoted(str(path))}: {unreadable(error)}"
            raise ScenarioError.at(written.where, message) from None
        objects, _ = read_data(decode(content, str(path)), str(path))
        yield from objects if isinstance(objects, Sequence) else filter(None, [objects])
