"""What the fuzzers start from: the shipped scenarios, and the files beside this one."""

from functools import cache
from pathlib import Path
from typing import Any

from emulator.scenario.discovery import read_scenario
from emulator.scenario.loading import build
from emulator.scenario.model import Scenario
from emulator.scenario.nodes import to_data

HERE = Path(__file__).parent
SCENARIOS = [*sorted((HERE.parents[1] / "scenarios").glob("*.yaml")), HERE / "everything.yaml"]


@cache
def data_of(path: Path) -> Any:
    return to_data(read_scenario(path).chain[0].nodes)


@cache
def scenarios() -> dict[str, Scenario]:
    return {path.stem: build(read_scenario(path).whole_chain(), {}) for path in SCENARIOS}
