"""Where a definition names other resources, and what `ant apply` sends in place of a path."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from emulator.base.errors import ScenarioError
from emulator.base.text import quoted
from emulator.scenario.nodes import Mapping, Node, Scalar, Sequence, placed
from emulator.scenario.projects.model import ID_PREFIXES, Definition, Kind


class Slot(NamedTuple):
    """A key that names resources of one kind."""

    keys: tuple[str, ...]
    kind: Kind
    is_list: bool = True


SLOTS: dict[Kind, list[Slot]] = {
    "agent": [
        Slot(("skills",), "skill"),
        Slot(("multiagent", "agents"), "agent"),
        Slot(("multiagent", "subagents", "predefined_agents"), "agent"),
        Slot(("multiagent", "workflows", "predefined_agents"), "agent"),
    ],
    "deployment": [
        Slot(("agent",), "agent", is_list=False),
        Slot(("environment_id",), "environment", is_list=False),
        Slot(("vault_ids",), "vault"),
        Slot(("resources",), "memory_store"),
    ],
}

# The `type` of a reference and the key of its id. Any other kind is named by its bare id.
_OBJECT_FORMS: dict[Kind, tuple[str, str]] = {
    "agent": ("agent", "id"),
    "skill": ("custom", "skill_id"),
    "memory_store": ("memory_store", "memory_store_id"),
}


def with_replaced(node: Node, keys: tuple[str, ...], replace: Callable[[Node], Node]) -> Node:
    """A copy in which the value under these keys is replaced, if there is one."""
    if not keys:
        return replace(node)
    if not isinstance(node, Mapping) or keys[0] not in node:
        return node
    replaced = with_replaced(node[keys[0]], keys[1:], replace)
    return Mapping(node.where, (node | {keys[0]: replaced}).items())


def is_id(kind: Kind, written: str) -> bool:
    """`agent_defs/a.md` is a path, though it starts as an id does."""
    return re.fullmatch(rf"{ID_PREFIXES[kind]}_[0-9A-Za-z_]+", written) is not None


def id_in(reference: Node, kind: Kind) -> Scalar | None:
    """The id in a reference that is written as the API takes it."""
    if kind in _OBJECT_FORMS and isinstance(reference, Mapping):
        type_name, id_key = _OBJECT_FORMS[kind]
        if reference.get("type") == type_name:
            return text_in(reference.get(id_key))
    return None


def text_in(node: Node | None) -> Scalar | None:
    is_text = isinstance(node, Scalar) and isinstance(node.value, str) and node.strip()
    return node if is_text and isinstance(node, Scalar) else None


def file_ids(node: Node) -> Iterator[Scalar]:
    """The uploaded files that a deployment mounts or quotes."""
    if isinstance(node, Mapping) and node.get("type") == "file":
        yield from filter(None, [text_in(node.get("file_id"))])
    elif isinstance(node, Mapping | Sequence):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from file_ids(child)


def encoded(target: Definition, written: Node, *, is_pinned: bool) -> Node:
    """The reference as the API takes it. Keys that were written beside `path` go along."""
    options: dict[str, Node] = dict(written) if isinstance(written, Mapping) else {}
    options.pop("path", None)
    if (version := options.pop("version", None)) is not None and str(version).lower() != "latest":
        raise ScenarioError.at(version.where, 'beside "path", "version" can only be "latest"')
    if target.kind not in _OBJECT_FORMS:
        if options:
            message = f"this reference becomes a bare id, so it takes no {quoted(min(options))}"
            raise ScenarioError.at(written.where, message)
        return placed(target.id, written.where)
    type_name, id_key = _OBJECT_FORMS[target.kind]
    reference: dict[str, object] = {"type": type_name, id_key: target.id}
    if is_pinned and version is None and target.version and target.kind != "memory_store":
        reference["version"] = int(target.version) if target.kind == "agent" else target.version
    items = ((key, placed(value, written.where)) for key, value in reference.items())
    return Mapping(written.where, [*options.items(), *items])
