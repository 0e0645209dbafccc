"""The skills that agents name. They are looked up when an agent is saved, and for each session."""

from collections.abc import Callable, Iterable, Iterator

from emulator.base.errors import ApiError
from emulator.base.text import quoted
from emulator.base.wire import Json
from emulator.resources.skills import Skill
from emulator.resources.toolsets import invalid_configuration

MAX_SESSION_SKILLS = 500

FindSkill = Callable[[str], Skill | None]


class UnresolvedSkillError(ApiError):
    def __init__(self, reference: Json) -> None:
        super().__init__(
            f"Could not resolve one or more skills: skill {quoted(reference['skill_id'])} "
            f"version {quoted(reference['version'])} not found"
        )


def refusals(references: Iterable[Json], find: FindSkill) -> Iterator[ApiError]:
    """Why an agent that names these skills cannot be saved."""
    for reference in references:
        skill, subject = find(reference["skill_id"]), f"`skill_id` `{reference['skill_id']}`"
        if skill is None or skill.source != reference["type"]:
            yield invalid_configuration(f"{subject} not found")
        elif not skill.has_version(reference["version"]):
            yield invalid_configuration(f"{subject} version `{reference['version']}` not found")


def check_for_agent(references: Iterable[Json], find: FindSkill) -> None:
    for refusal in refusals(references, find):
        raise refusal


def check_for_session(team: Iterable[Json], find: FindSkill) -> None:
    """The threads of a session share one sandbox, in which a skill's name is its folder."""
    references = [reference for agent in team for reference in agent.get("skills", ())]
    if (count := len({each["skill_id"] for each in references})) > MAX_SESSION_SKILLS:
        raise ApiError(f"A session holds at most {MAX_SESSION_SKILLS} skills, not {count}.")
    by_name: dict[str, Skill] = {}
    for reference in references:
        skill = find(reference["skill_id"])
        # Anthropic's versions never go away, so they are checked only when they are named.
        if not skill or (skill.source == "custom" and not skill.has_version(reference["version"])):
            raise UnresolvedSkillError(reference)
        if (namesake := by_name.setdefault(skill.name, skill)) is not skill:
            raise ApiError(
                f"Skills {namesake.id} and {skill.id} have the same name, {quoted(skill.name)}."
            )
