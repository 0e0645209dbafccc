"""Scenario files, checked as far as that can be done before they run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted
from emulator.scenario.checks import calls_outside
from emulator.scenario.discovery import find_scenarios
from emulator.scenario.loading import Source, draft
from emulator.scenario.model import ANY_AGENT, Scenario
from emulator.scenario.nodes import to_data
from emulator.scenario.projects.model import Definition, Project
from emulator.scenario.settings import NO_SETTINGS, Settings
from emulator.world.scenarios.catalog import manifest
from emulator.world.scenarios.declared import with_refusals_as_warnings
from emulator.world.scenarios.locked import sound_part


@dataclass
class CheckReport:
    """What was found at some paths. A lock is among the `scenarios`, under its path."""

    scenarios: dict[str, Scenario] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    @property
    def projects(self) -> list[Project]:
        return [each.project for each in self.scenarios.values() if each.project]


def build_checked(
    chain: list[Source], loaded: dict[str, Scenario], overrides: Settings = NO_SETTINGS
) -> Scenario:
    """`loaded` has the scenarios that the chain may extend, and the projects that it may use."""
    locked = [agent for each in loaded.values() if each.project for agent in each.project.agents]
    others = frozenset([ANY_AGENT] if overrides.improvise else [])
    others = others.union(*((agent.name, agent.id) for agent in locked))
    scenarios = {name: each for name, each in loaded.items() if not each.project}
    scenario, errors = draft(chain, scenarios, others)
    scenario = with_refusals_as_warnings(scenario)
    if misfits := sorted(_calls_outside_locks(scenario, locked)):
        scenario = replace(scenario, warnings=[*scenario.warnings, *misfits])
    try:
        manifest(scenario)  # What the scenario declares must pass the API's rules.
    except ScenarioError as error:
        errors = [*errors, *error.problems]
    if errors:
        raise ScenarioError(errors, scenario.warnings)
    return scenario


def _calls_outside_locks(scenario: Scenario, locked: list[Definition]) -> Iterator[Problem]:
    """An entry plays a locked agent with that agent's tools, unless its `config` has others."""
    for agent in locked:
        for key, entry in scenario.document.agents.items():
            plays_it = entry.id == agent.id or key == scenario.key_for(agent.name)
            if plays_it and "tools" not in (entry.config or ()):
                tools = to_data(agent.body).get("tools")
                yield from calls_outside(tools, key, entry, agent.where.file)


def read_scenarios(
    paths: Iterable[Path], exclude: Iterable[str] = (), overrides: Settings = NO_SETTINGS
) -> CheckReport:
    report = CheckReport()
    for found in find_scenarios(paths, exclude):
        try:
            scenario = build_checked(found.whole_chain(), report.scenarios, overrides)
        except ScenarioError as error:
            report.errors += [each for each in error.problems if each not in report.errors]
            report.warnings += [each for each in error.warnings if each not in report.warnings]
            if not (project := found.chain and found.chain[0].project):
                continue
            # What is sound of a project stays, or each scenario would miss its agents too.
            scenario = build_checked([Source.from_project(sound_part(project))], {})
        report.warnings += [each for each in scenario.warnings if each not in report.warnings]
        if earlier := report.scenarios.pop(scenario.name, None):
            message = f"replaces {earlier.document.where.file}, also named {quoted(scenario.name)}"
            report.warnings.append(Problem(Where(str(found.path)), message))
        report.scenarios[scenario.name] = scenario
    return report
