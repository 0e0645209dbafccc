"""Which of a world's scenarios a session takes."""

from collections.abc import Iterator
from functools import cache

from emulator.base.errors import ApiError, ScenarioError
from emulator.base.text import nearest, quoted
from emulator.scenario.match import Match, SessionFacts
from emulator.scenario.model import ANY_AGENT, Scenario
from emulator.world.scenarios.library import Library, LoadedScenario, built_in


@cache
def not_chosen_yet() -> LoadedScenario:
    """The placeholder of a session whose first message will choose its scenario."""
    return built_in("(not chosen yet)", ANY_AGENT, [])


def named_by(library: Library, metadata: dict[str, str]) -> LoadedScenario | None:
    name = metadata.get("scenario")
    return None if name is None or library.is_empty else library.named(name, status=400)


def choose(
    library: Library, facts: SessionFacts, named: LoadedScenario | None
) -> LoadedScenario | None:
    if named:
        return named if named.scenario.entry(facts.agent_name) else None
    if loaded := by_match(library, facts):
        return loaded
    for scenario in _with_entry(library, facts, has_match=False):
        return library.named(scenario.name)
    return not_chosen_yet() if facts.message is None and asks_for_message(library, facts) else None


def without_entry(library: Library, agent_name: str = ANY_AGENT) -> LoadedScenario:
    """An agent that needs no entry still takes a scenario, for its members and its settings."""
    for member in library.projects.members_of(agent_name):
        for scenario in library.with_entry(member, has_match=False):
            return library.named(scenario.name)
    for name, scenario in reversed(library.scenarios.items()):
        document = scenario.document
        if document.match is None and (document.agents or document.improvise):
            return library.named(name)
    return library.preferred


def by_match(library: Library, facts: SessionFacts) -> LoadedScenario | None:
    for scenario, match in _matches(library, facts):
        is_decided = match.message is None or facts.message is not None
        if is_decided and not _misfits(match, facts):
            return library.named(scenario.name)
    return None


def asks_for_message(library: Library, facts: SessionFacts) -> bool:
    """Whether a scenario may yet take the session, depending on its first message."""
    matches = (match for _, match in _matches(library, facts))
    return any(match.message is not None and not _misfits(match, facts) for match in matches)


def refusal(library: Library, facts: SessionFacts, named: LoadedScenario | None) -> ApiError:
    """Why `choose` has found no scenario, with the scenario that came closest."""
    agent = quoted(facts.agent_name)
    if not named and (matches := list(_matches(library, facts))):
        scenario, match = min(matches, key=lambda each: len(_misfits(each[1], facts)))
        return ApiError(
            hint=f"no scenario for the agent {agent} matches this session; the nearest is "
            f"{quoted(scenario.name)} at {match.where}, but {'; '.join(_misfits(match, facts))}"
        )
    candidates = [named.scenario] if named else reversed(library.scenarios.values())
    entries = {key: entry for each in candidates for key, entry in each.document.agents.items()}
    if named and not entries:
        return ApiError(hint=f'scenario {quoted(named.scenario.name)} has no "agents"')
    closest = nearest(facts.agent_name, entries, cutoff=0) or next(iter(entries))
    lacks = f"scenario {quoted(named.scenario.name)} has no" if named else "no scenario has an"
    return ApiError(
        hint=f"{lacks} entry for the agent {agent}; the nearest is "
        f"{quoted(closest)} at {entries[closest].where}"
    )


def _with_entry(library: Library, facts: SessionFacts, *, has_match: bool) -> Iterator[Scenario]:
    for wanted in (facts.agent_name, ANY_AGENT):
        yield from library.with_entry(wanted, has_match=has_match)


def _matches(library: Library, facts: SessionFacts) -> Iterator[tuple[Scenario, Match]]:
    for scenario in _with_entry(library, facts, has_match=True):
        assert scenario.document.match is not None
        yield scenario, scenario.document.match


def _misfits(match: Match, facts: SessionFacts) -> list[str]:
    try:
        return list(match.misfits(facts))
    except ScenarioError as error:  # A regex ran for too long.
        raise ApiError(hint=str(error)) from None
