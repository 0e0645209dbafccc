"""What a scenario sets besides its agents, and what a flag or a test may override."""

from typing import Annotated, Literal

from pydantic import Field

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted, suggest
from emulator.scenario.faults import Fault
from emulator.scenario.fields import NOWHERE, Duration, Part, PartT, integer, one_of, validate
from emulator.scenario.nodes import from_data
from emulator.scenario.quirks import Quirks

Mode = Literal["patient", "instant", "realistic"]


class Timing(Part):
    mode: Annotated[Mode, one_of("timing", Mode)] = "patient"
    grace: Duration = 1.0
    child_grace: Duration = 0.25
    stuck_after: Duration | None = None

    short_key = "mode"


class Settings(Part):
    timing: Timing = Timing.model_construct(where=NOWHERE)
    seed: Annotated[int, integer(0, 2**63 - 1)] | None = None
    quirks: Quirks = Quirks.model_construct(where=NOWHERE)
    faults: list[Fault] = Field(default=[])


NO_SETTINGS = Settings.model_construct(where=NOWHERE)


def parse_settings(data: dict[str, object], source: str) -> Settings:
    """Settings from flags or keywords, where `stuck_after` may stand by itself."""
    if not data:
        return NO_SETTINGS
    data, known = dict(data), [*Settings.keys(), "stuck_after"]
    if unknown := data.keys() - known:
        messages = (f"unknown key {quoted(key)}; {suggest(key, known)}" for key in unknown)
        raise ScenarioError(Problem(Where(source, 0), message) for message in messages)
    if "stuck_after" in data:
        timing = data.get("timing", {})
        long_form = timing if isinstance(timing, dict) else {"mode": timing}
        data["timing"] = {**long_form, "stuck_after": data.pop("stuck_after")}
    return validate(Settings, from_data(data, source))


def layer(base: PartT, override: PartT) -> PartT:
    """`base`, with whatever `override` states."""
    if override is NO_SETTINGS:
        return base
    stated = {}
    for name in override.model_fields_set & type(base).model_fields.keys():
        value = getattr(override, name)
        stated[name] = layer(getattr(base, name), value) if isinstance(value, Part) else value
    return base.model_copy(update=stated) if stated else base
