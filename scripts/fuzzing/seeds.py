"""What the fuzzers start from: the shipped scenarios, and the files beside this one."""

from functools import cache
from pathlib import Path
from typing import Any

from emulator.scenario.loading import Source, build, read_chain
from emulator.scenario.model import Scenario
from emulator.scenario.nodes import to_data

HERE = Path(__file__).parent
SCENARIOS = [*sorted((HERE.parents[1] / "scenarios").glob("*.yaml")), HERE / "everything.yaml"]


@cache
def data_of(path: Path) -> Any:
    return to_data(Source.from_file(path).nodes)


@cache
def scenarios() -> dict[str, Scenario]:
    return {path.stem: build(read_chain(path), {}) for path in SCENARIOS}
