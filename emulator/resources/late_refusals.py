"""The refusals of an agent that a stored scenario must survive.

Every scenario that has loaded keeps loading, although we go on learning what the service refuses,
and although models retire. So each new rule about an agent belongs here. A request is refused if it
sends a field that the rule reads. A declared agent loads with the refusal as a warning, and its
sessions play, since starting one sends none of its fields.

A rule reads an agent as a session shows it, with the definitions of its roster's members.
"""

import re
from collections.abc import Callable, Collection, Iterator

from emulator.base import models
from emulator.base.clock import Clock
from emulator.base.errors import ApiError
from emulator.base.ids import Ids
from emulator.base.text import canonical, quoted
from emulator.base.wire import Json
from emulator.resources import skill_references
from emulator.resources.definitions import ANTHROPIC_SKILLS, unsupported_model
from emulator.resources.rosters import unfit_advisor
from emulator.resources.skills import Skills
from emulator.resources.timezones import iana_timezones
from emulator.resources.toolsets import duplicates, invalid_configuration
from emulator.schema import multiagent
from emulator.schema.tools import BUILT_IN_TOOLS, BUILT_IN_TOOLSET


def of(agent: Json) -> list[ApiError]:
    return [refusal for rule in _FIELDS_READ for refusal in rule(agent)]


def check(agent: Json, sent: Collection[str]) -> None:
    """Refuse a request that has made this agent by sending the fields `sent`."""
    for rule, fields in _FIELDS_READ.items():
        if any(field in sent for field in fields):
            for refusal in rule(agent):
                raise refusal


def _model(agent: Json) -> Iterator[ApiError]:
    def refuse(field: str, problem: str) -> ApiError:
        return ApiError(f'`model.{field}`: model "{config["id"]}": {problem}')

    config = agent["model"]
    model, effort = models.model(config["id"]), config.get("effort", {}).get("type")
    if not models.is_supported(config["id"]):
        yield unsupported_model(config["id"])
    if config["speed"] == "fast" and not model.fast:
        yield refuse("speed", "fast speed is not supported")
    if effort in model.refused_efforts:
        yield refuse("effort", f"effort {quoted(effort)} is not supported")


def _advisor(agent: Json) -> Iterator[ApiError]:
    advisor, model = multiagent.advisor_model(agent["multiagent"]), agent["model"]["id"]
    if advisor and not (models.is_supported(advisor) and models.can_advise(advisor, model)):
        yield unfit_advisor(advisor, model)


def _namesakes(agent: Json) -> Iterator[ApiError]:
    """A coordinator delegates by name."""
    for use in multiagent.USES:
        members = multiagent.members_for(agent["multiagent"], use)
        yield from duplicates((canonical(each["name"]) for each in members), "multiagent name")


def _skills(agent: Json) -> Iterator[ApiError]:
    yield from duplicates((each["skill_id"] for each in agent["skills"]), "skill_id")
    if published := [each for each in agent["skills"] if each["skill_id"] in ANTHROPIC_SKILLS]:
        yield from skill_references.refusals(published, Skills(Clock(), Ids()).find)


def _tools(agent: Json) -> Iterator[ApiError]:
    for index, tool in enumerate(agent["tools"]):
        if tool["type"] == "custom" and tool["name"] in BUILT_IN_TOOLS:
            name = quoted(tool["name"])
            yield invalid_configuration(f"tools.{index}: {name} is the name of a built-in tool")
        for number, config in enumerate(
            tool["configs"] if tool["type"] == BUILT_IN_TOOLSET else ()
        ):
            for key, problem in _web_tool_problems(config):
                yield ApiError(f"tools.{index}.configs.{number}.{key}: {problem}")


def _web_tool_problems(config: Json) -> Iterator[tuple[str, str]]:
    """Each with the key that has it."""
    sources = config.get("url_sources")
    if sources and all(source == {"type": "none"} for source in sources.values()):
        yield "url_sources", 'at least one source must be other than "none"'
    for key in ("allowed_domains", "blocked_domains"):
        domains = [each.removesuffix("/").lower() for each in config.get(key, ())]
        for index, domain in enumerate(domains):
            if found := re.search(r"[\s?#$,|^!]", domain):
                yield f"{key}.{index}", f"a path may not hold {quoted(found[0])}"
            if domain in domains[:index]:
                yield f"{key}.{index}", f"duplicate domain {quoted(domain)}"
    if location := config.get("user_location"):
        if not any(value for key, value in location.items() if key != "type"):
            yield "user_location", "at least one of city, region, country and timezone must be set"
        if (zone := location.get("timezone")) is not None and zone not in iana_timezones():
            yield "user_location.timezone", f"{quoted(zone)} is not a valid IANA timezone"


_FIELDS_READ: dict[Callable[[Json], Iterator[ApiError]], tuple[str, ...]] = {
    _model: ("model",),
    _advisor: ("model", "multiagent"),
    _namesakes: ("name", "multiagent"),
    _skills: ("skills",),
    _tools: ("tools",),
}
