"""Skills and their versions. `legacy` is the shape that older SDKs ask for with a beta header."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from emulator.base.clock import Clock, format_time, parse_time
from emulator.base.errors import ApiError
from emulator.base.ids import Ids
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.collection import Collection, Record
from emulator.resources.definitions import ANTHROPIC_SKILLS
from emulator.resources.skill_bundles import Bundle
from emulator.schema.files import LenientPageQuery

_PUBLISHED_VERSION, _PUBLISHED_AT = "20260203", parse_time("2026-02-03T00:00:00Z")
_FIRST_PUBLISHED_VERSION = "20251002"


@dataclass(eq=False, kw_only=True)
class SkillVersion(Record):
    skill_id: str
    number: str
    """How the legacy shape addresses it."""
    bundle: Bundle

    def view(self, legacy: bool = False) -> Json:
        return {
            "created_at": format_time(self.created_at),
            "description": self.bundle.description,
            "id": self.id,
            "name": self.bundle.name,
            "skill_id": self.skill_id,
            "type": "skill_version",
            **({"directory": self.bundle.name, "version": self.number} if legacy else {}),
        }


@dataclass(eq=False, kw_only=True)
class Skill(Record):
    name: str
    display_name: str
    source: str
    versions: "SkillVersions"

    @property
    def latest(self) -> SkillVersion | None:
        """Only the legacy shape can delete a skill's last version."""
        return max(self.versions, key=lambda version: version.created_at, default=None)

    def version(self, name: str, legacy: bool) -> SkillVersion:
        numbered = (each for each in self.versions if legacy and each.number == name)
        return next(numbered, None) or self.versions.get(name)

    def has_version(self, name: str) -> bool:
        """By any name that an agent can give it."""
        if name == "latest":
            return self.latest is not None
        if self.source == "anthropic" and re.fullmatch("[0-9]{8}", name):
            # Anthropic's versions are dates, and we have no list of them.
            today = format_time(self.versions.clock.now)[:10].replace("-", "")
            return _FIRST_PUBLISHED_VERSION <= name <= today
        return any(name in (each.id, each.number) for each in self.versions)

    def view(self, legacy: bool = False) -> Json:
        latest = self.latest
        common = {
            "created_at": format_time(self.created_at),
            "id": self.id,
            "type": "skill",
            "updated_at": format_time(self.updated_at),
        }
        if legacy:
            return common | {
                "display_title": self.display_name,
                "latest_version": latest and latest.number,
                "source": self.source,
            }
        return common | {
            "display_name": self.display_name,
            "latest_version_id": latest.id if latest else "",
            "source": {"type": self.source},
        }


S = TypeVar("S", Skill, SkillVersion)


class _TwoShapes(Collection[S]):
    null_at_end = True
    bad_cursor = "page is not a valid page token."

    def shaped_page(
        self, query: LenientPageQuery, legacy: bool, keep: Callable[[S], bool] = lambda _: True
    ) -> Json:
        if not 1 <= query.limit <= 1000:
            raise ApiError("limit must be between 1 and 1000")
        page = self.page(query, keep=keep, view=lambda record: record.view(legacy))
        return page | {"has_more": page["next_page"] is not None} if legacy else page


class SkillVersions(_TwoShapes[SkillVersion]):
    noun, prefix = "skill version", "skver"


class Skills(_TwoShapes[Skill]):
    noun, prefix = "skill", "skill"

    def __init__(self, clock: Clock, ids: Ids) -> None:
        super().__init__(clock, ids)
        self.uploaded_ids: set[str] = set()
        for index, name in enumerate(ANTHROPIC_SKILLS):
            self._publish(name, _PUBLISHED_AT + index)

    def create(self, bundle: Bundle, display_name: str | None) -> Skill:
        if display_name and display_name.splitlines() != [display_name]:
            raise ApiError("display_name: must be a single line")
        birth = self.birth(like=[display_name, bundle.files])
        skill = self._new(birth, bundle.name, display_name, "custom")
        self.add_version(skill, bundle)
        skill.updated_at = skill.created_at
        self.uploaded_ids.add(skill.id)
        return self.add(skill)

    def build_declared(self, skill_id: str, bundle: Bundle, version_ids: Iterable[str]) -> Skill:
        """A skill whose versions all have these files, not yet stored."""
        skill = self._new(self.birth(skill_id), bundle.name, None, "custom")
        for version_id in version_ids:
            _append_version(skill, bundle, version_id)
        return skill

    def add_version(self, skill: Skill, bundle: Bundle) -> SkillVersion:
        self._check_custom(skill)
        if bundle.name != skill.name:
            raise ApiError(
                f"SKILL.md: name {quoted(bundle.name)} must match the skill's, {quoted(skill.name)}"
            )
        return _append_version(skill, bundle, None)

    def delete_version(self, skill: Skill, version: SkillVersion, legacy: bool) -> None:
        self._check_custom(skill)
        if len(skill.versions) == 1 and not legacy:
            raise ApiError("Cannot delete a skill's only version. Delete the skill instead.")
        skill.versions.discard(version.id)
        skill.updated_at = self.clock.stamp()

    def check_deletable(self, skill: Skill, legacy: bool) -> None:
        self._check_custom(skill)
        if legacy and skill.latest:
            raise ApiError("Cannot delete skill with existing versions. Delete all versions first.")

    def _new(self, birth: Json, name: str, display_name: str | None, source: str) -> Skill:
        versions = SkillVersions(self.clock, self.ids)
        return Skill(
            **birth, name=name, display_name=display_name or name, source=source, versions=versions
        )

    def _publish(self, name: str, at: int) -> None:
        description = f"The emulator's stand-in for Anthropic's {name} skill."
        text = f"---\nname: {name}\ndescription: {description}\n---\n"
        times: Json = {"created_at": at, "updated_at": at}
        self.add(self._new({"id": name, **times}, name, None, "anthropic")).versions.add(
            SkillVersion(
                **times,
                id=_PUBLISHED_VERSION,
                skill_id=name,
                number=_PUBLISHED_VERSION,
                bundle=Bundle(name, description, {"SKILL.md": text.encode()}),
            )
        )

    def _check_custom(self, skill: Skill) -> None:
        if skill.source != "custom":
            raise ApiError(f"Skill {skill.id} is published by Anthropic and is read-only.")


def _append_version(skill: Skill, bundle: Bundle, version_id: str | None) -> SkillVersion:
    birth = skill.versions.birth(version_id)
    skill.updated_at = birth["created_at"]
    number = birth["id"] if birth["id"].isdigit() else str(birth["created_at"])
    return skill.versions.add(
        SkillVersion(**birth, skill_id=skill.id, number=number, bundle=bundle)
    )
