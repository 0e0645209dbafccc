"""An agent's Markdown definition as the `config` of a scenario, where no lock gives ids."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.scenario.folders import Files
from emulator.scenario.nodes import Mapping, Node, Scalar, Sequence, placed
from emulator.scenario.projects.model import Definition
from emulator.scenario.projects.reading import DefinitionReader
from emulator.scenario.projects.references import SLOTS, id_in, with_replaced


class MarkdownConfig(NamedTuple):
    nodes: Mapping
    """The config, whose roster names each member as a scenario does: by name, or else by id."""
    members: dict[str, Mapping]
    """For each member of the roster, the keys of an entry that declare it."""
    warnings: list[Problem]


def read_markdown_config(path: Path, files: Files) -> MarkdownConfig:
    """The definition's skills become stand-ins, as the skills of any config do."""
    files.content(path)  # Raises OSError, where the reader would make a stand-in.
    reader = DefinitionReader(path.parent, files, [])
    agent = reader.named("agent", path, Where(str(path)))
    definitions = reader.read_all()
    members = {each.id: each for each in agent.needs if each.kind == "agent"}
    if errors := [error for each in definitions for error in each.errors]:
        raise ScenarioError(errors)
    nodes: Node = agent.body
    for slot in SLOTS["agent"]:
        nodes = with_replaced(nodes, slot.keys, partial(_by_name, members))
    assert isinstance(nodes, Mapping)
    declarations = {each.name: _declaration(each) for each in members.values()}
    return MarkdownConfig(nodes, declarations, sorted(reader.warnings))


def _by_name(members: dict[str, Definition], roster: Node) -> Node:
    def entry(item: Node) -> Node:
        member = members.get(id_in(item, "agent") or "")
        return Scalar.text(member.name, item.where) if member else item

    return Sequence(roster.where, map(entry, roster)) if isinstance(roster, Sequence) else roster


def _declaration(member: Definition) -> Mapping:
    if member.name == member.id:
        return Mapping(member.where, [("id", placed(member.id, member.where))])
    return Mapping(member.where, [("config", member.body)])
