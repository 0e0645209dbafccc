"""Scenario files, checked as far as that can be done before they run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted
from emulator.scenario.finding import find_scenarios
from emulator.scenario.loading import Source, draft
from emulator.scenario.model import ANY_AGENT, Scenario
from emulator.scenario.settings import NO_SETTINGS, Settings
from emulator.world.scenarios.catalog import manifest
from emulator.world.scenarios.declared import with_refusals_as_warnings


@dataclass
class Checked:
    scenarios: dict[str, Scenario] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def build_checked(
    chain: list[Source], loaded: dict[str, Scenario], overrides: Settings = NO_SETTINGS
) -> Scenario:
    scenario, errors = draft(chain, loaded, frozenset([ANY_AGENT] if overrides.improvise else []))
    scenario = with_refusals_as_warnings(scenario)
    try:
        manifest(scenario)  # What it declares must pass the API's rules.
    except ScenarioError as error:
        errors = [*errors, *error.problems]
    if errors:
        raise ScenarioError(errors, scenario.warnings)
    return scenario


def read_scenarios(
    paths: Iterable[Path], exclude: Iterable[str] = (), overrides: Settings = NO_SETTINGS
) -> Checked:
    report = Checked()
    for found in find_scenarios(paths, exclude):
        try:
            scenario = build_checked(found.whole_chain(), report.scenarios, overrides)
        except ScenarioError as error:
            report.errors += [each for each in error.problems if each not in report.errors]
            report.warnings += [each for each in error.warnings if each not in report.warnings]
            continue
        report.warnings += [each for each in scenario.warnings if each not in report.warnings]
        if earlier := report.scenarios.pop(scenario.name, None):
            message = f"replaces {earlier.document.where.file}, also named {quoted(scenario.name)}"
            report.warnings.append(Problem(Where(str(found.path)), message))
        report.scenarios[scenario.name] = scenario
    return report
