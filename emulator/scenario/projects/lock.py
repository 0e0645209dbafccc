"""`claude-lock.json`: which file became which resource, at which version."""

import json
import re
from dataclasses import dataclass

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted
from emulator.scenario.fields import describe
from emulator.scenario.nodes import Mapping, Node, Scalar
from emulator.scenario.projects.model import ID_PREFIXES, Kind
from emulator.scenario.reader import decode, read

LOCK_VERSION = 1
MAX_AGENT_VERSION = 99_999


@dataclass(frozen=True)
class LockEntry:
    key: str
    """A path from the lock's folder, or a URL."""
    where: Where
    kind: Kind
    id: str
    version: str | None


def read_lock(content: bytes, file: str) -> tuple[list[LockEntry], list[Problem]]:
    """The entries, and a warning for each one of an unknown kind."""
    entries, errors, warnings = [], [], []
    resources = _resources(decode(content, file), file)
    for key, where in resources.key_places().items():
        stated = resources[key]
        kind, record_id, version = (_text(stated, name) for name in ("kind", "id", "version"))
        if not (kind and record_id):
            errors.append(Problem(where, f'{quoted(key)} needs a "kind" and an "id"'))
        elif kind == "agent" and version and not re.fullmatch("[1-9][0-9]{0,4}", version):
            problem = f"an agent's version is a number up to {MAX_AGENT_VERSION}"
            errors.append(Problem(where, f"{problem}, not {quoted(version)}"))
        elif known := next((each for each in ID_PREFIXES if each == kind), None):
            entries.append(LockEntry(key, where, known, record_id, version))
        else:
            problem = f"{quoted(key)} is left out, since the kind {quoted(kind)} is not emulated"
            warnings.append(Problem(where, problem))
    if errors:
        raise ScenarioError(errors)
    return entries, warnings


def _resources(text: str, file: str) -> Mapping:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        message = f"the lock is not valid JSON: {error.msg}"
        raise ScenarioError.at(Where(file, error.lineno), message) from None
    except (RecursionError, ValueError) as error:
        raise ScenarioError.at(Where(file), f"the lock cannot be read: {error}") from None
    lock, errors, _ = read(text, file)
    if errors:
        raise ScenarioError(errors)
    keys: dict[str, Node] = lock if isinstance(lock, Mapping) else {}
    if "version" in keys and keys["version"] != str(LOCK_VERSION):
        found = describe(keys["version"])
        message = f"this release reads locks of version {LOCK_VERSION}, not {found}"
        raise ScenarioError.at(keys["version"].where, message)
    if not isinstance(resources := keys.get("resources"), Mapping):
        message = 'not a lock that `ant apply` wrote, since it has no mapping under "resources"'
        raise ScenarioError.at((resources or lock).where, message)
    return resources


def _text(entry: Node, key: str) -> str | None:
    value = entry.get(key) if isinstance(entry, Mapping) else None
    return str(value) if isinstance(value, Scalar) and value.value else None
