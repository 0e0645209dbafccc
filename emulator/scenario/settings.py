"""What a scenario sets besides its agents, and what a flag or a test may override."""

from typing import Annotated, Any, Literal

from pydantic import Field, GetPydanticSchema, create_model

from emulator.base.errors import Problem, ScenarioError, Where
from emulator.base.text import quoted, suggest
from emulator.engine.choices import Quirk
from emulator.scenario.faults import Fault
from emulator.scenario.fields import (
    NOWHERE,
    Duration,
    Flag,
    Part,
    PartT,
    as_list,
    expected,
    integer,
    one_of,
    reads,
    validate,
)
from emulator.scenario.nodes import Mapping, Node, Scalar, flaw_in, from_data

Mode = Literal["patient", "instant", "realistic"]
_LONE_TIMING_KEYS = ("stuck_after", "words_per_second")
_SUPPORTED_QUIRKS = [quirk.key for quirk in Quirk if not quirk.is_assumed]


def _amount(default: int) -> GetPydanticSchema:
    """A number, or `true` for the default. 0 is off."""

    def read(node: Node) -> int:
        value = node.value if isinstance(node, Scalar) else None
        if isinstance(value, bool):
            return default * value
        if not isinstance(value, int) or value < 0:
            raise expected("true, false or a whole number", node)
        return value

    return reads(read, bool | int)


class _QuirkForms(Part):
    @classmethod
    def expand(cls, node: Node) -> Node:
        """`all`, `none` and a list settle every quirk; a mapping only those that it names."""
        if isinstance(node, Mapping):
            return node
        if (flaw := flaw_in(node)) is not None:
            return flaw
        named: dict[str, Node] = {}
        for item in as_list(node):
            if not isinstance(item, Scalar):
                named |= item if isinstance(item, Mapping) else {"[...]": item}
                continue
            for name in {"all": _SUPPORTED_QUIRKS, "none": []}.get(item, [item]):
                named[name] = Scalar("true", item.where, True)
        off = Scalar("false", node.where, False)
        return Mapping(node.where, (dict.fromkeys(cls.keys(), off) | named).items())


def _field(quirk: Quirk) -> Any:
    if quirk.usual_amount is None:
        return Flag, False
    return Annotated[int, _amount(quirk.usual_amount)], 0


Quirks = create_model("Quirks", __base__=_QuirkForms, **{each.key: _field(each) for each in Quirk})


class Timing(Part):
    mode: Annotated[Mode, one_of("timing", Mode)] = "patient"
    grace: Duration = 1.0
    child_grace: Duration = 0.25
    stuck_after: Duration | None = None
    words_per_second: Annotated[int, integer(1, 10_000)] = 10

    short_key = "mode"


class Settings(Part):
    timing: Timing = Timing.model_construct(where=NOWHERE)
    seed: Annotated[int, integer(0, 2**63 - 1)] | None = None
    quirks: Quirks = Quirks.model_construct(where=NOWHERE)  # type: ignore[valid-type]
    faults: list[Fault] = Field(default=[])
    improvise: Flag = False


NO_SETTINGS = Settings.model_construct(where=NOWHERE)


def parse_settings(data: dict[str, object], source: str) -> Settings:
    """Settings from flags or keywords, where some keys of `timing` may stand by themselves."""
    if not data:
        return NO_SETTINGS
    data, known = dict(data), [*Settings.keys(), *_LONE_TIMING_KEYS]
    if unknown := data.keys() - known:
        messages = (f"unknown key {quoted(key)}; {suggest(key, known)}" for key in unknown)
        raise ScenarioError(Problem(Where(source, 0), message) for message in messages)
    if lone := {key: data.pop(key) for key in _LONE_TIMING_KEYS if key in data}:
        timing = data.get("timing", {})
        long_form = timing if isinstance(timing, dict) else {"mode": timing}
        data["timing"] = long_form | lone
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
