"""The skills of a scenario: those that it declares, and the custom ones that its agents name."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from emulator.base.errors import ApiError
from emulator.base.ids import derive_id
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.definitions import ANTHROPIC_SKILLS
from emulator.resources.skill_bundles import Bundle, read_bundle
from emulator.resources.skills import Skill, Skills
from emulator.scenario.model import DeclaredSkill
from emulator.schema.files import Upload

Pins = dict[str, list[str]]
"""By a custom skill's id, the versions that agents name."""


def pins_of(agents: Iterable[Json]) -> Pins:
    pins: Pins = {}
    for reference in (each for agent in agents for each in agent["skills"]):
        if reference["skill_id"] not in ANTHROPIC_SKILLS:
            pins.setdefault(reference["skill_id"], []).append(reference["version"])
    return pins


def declared_skill(part: DeclaredSkill, pins: Pins, skills: Skills) -> Skill:
    if part.id in ANTHROPIC_SKILLS:
        raise ApiError(f"the skill {quoted(part.id)} is Anthropic's, and always exists")
    unlisted = [each for each in pins.get(part.id, ()) if each not in part.versions]
    return _build(skills, part.id, [*unlisted, *part.versions], part.name, part.description)


def implied_skills(parts: Iterable[DeclaredSkill], pins: Pins, skills: Skills) -> Iterator[Skill]:
    """A stand-in for each skill that is named, but is neither declared nor uploaded."""
    declared = {part.id for part in parts}
    for skill_id, versions in pins.items():
        if skill_id not in declared and skill_id not in skills.uploaded_ids:
            yield _build(skills, skill_id, versions, None, None)


def stand_in_bundle(skill_id: str, name: str) -> Bundle:
    """The files of a skill of which a project knows only the id, and perhaps the name."""
    description = "A stand-in for a skill that the project does not describe."
    try:
        return _bundle(name, description)
    except ApiError:
        return _bundle(_name_for(skill_id), description)


def version_ids(skill_id: str, named: Iterable[str]) -> list[str]:
    """The versions that a skill needs so that each of these names means one, oldest first."""
    ids = [each for each in dict.fromkeys(named) if each != "latest"]
    return ids or [derive_id("skver", skill_id)]


def _build(
    skills: Skills, skill_id: str, versions: list[str], name: str | None, description: str | None
) -> Skill:
    bundle = _bundle(name or _name_for(skill_id), description or "A skill of the scenario.")
    return skills.build_declared(skill_id, bundle, version_ids(skill_id, versions))


def _name_for(skill_id: str) -> str:
    """A name that the API allows, and that no other id gets: a session refuses namesakes."""
    if re.fullmatch("[a-z0-9_]{1,64}", skill_id) and not re.search("anthropic|claude", skill_id):
        return skill_id.replace("_", "-")
    return f"skill-{hashlib.sha256(skill_id.encode()).hexdigest()[:12]}"


@lru_cache(maxsize=1024)
def _bundle(name: str, description: str) -> Bundle:
    """A skill's files, read as an upload is so that the API's rules apply. Worlds share them."""
    as_yaml = partial(json.dumps, ensure_ascii=False)
    text = f"---\nname: {as_yaml(name)}\ndescription: {as_yaml(description)}\n---\n"
    return read_bundle([Upload("skill/SKILL.md", "", text.encode())])
