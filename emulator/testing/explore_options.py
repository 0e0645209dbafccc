"""The arguments of `@pytest.mark.explore`, and the plan of `--emulator-replay`."""

from dataclasses import dataclass, replace
from typing import Any

import pytest

from emulator.base.text import quoted, suggest
from emulator.exploring.options import Options
from emulator.exploring.plans import Plan
from emulator.schema.explorations import DEFAULT_RUNS

_DEFAULT_SHALLOW_RUNS = 20
_KEYS = ("n", "cuts", "deep", "may_raise", "skip", "known", "max_findings", "replay")
_USAGE = "explore takes a number of runs, and optionally cuts=True or deep=True"


@dataclass(frozen=True)
class ExploreMarker:
    options: Options
    may_raise: tuple[type[BaseException], ...] = ()


def read_marker(marker: pytest.Mark | None, config: pytest.Config) -> ExploreMarker:
    """The option's plan takes the place of the marker's."""
    replay: str | None = config.getoption("emulator_replay")
    try:
        Plan.parse(replay or "")
    except ValueError as error:
        raise pytest.UsageError(f"--emulator-replay: {error}") from None
    try:
        read = _read(marker.args, dict(marker.kwargs)) if marker else ExploreMarker(Options())
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    return replace(read, options=replace(read.options, replay=replay)) if replay else read


def _read(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> ExploreMarker:
    for key in keywords:
        if key not in _KEYS:
            raise ValueError(f"{_USAGE}, not {quoted(key)}; {suggest(key, _KEYS)}")
    for key in ("cuts", "deep"):
        if type(keywords.setdefault(key, False)) is not bool:
            raise ValueError(f"explore: {key} is True or False, not {keywords[key]!r}")
    deep, replay, most = keywords["deep"], keywords.get("replay"), keywords.get("max_findings")
    default = arguments[0] if arguments else DEFAULT_RUNS if deep else _DEFAULT_SHALLOW_RUNS
    if len(arguments) > 1 or not _is_count(runs := keywords.get("n", default)):
        raise ValueError(_USAGE)
    if not (most is None or _is_count(most)):
        raise ValueError(f"explore: max_findings is a number from 1, not {most!r}")
    if not (replay is None or (isinstance(replay, str) and replay.strip())):
        raise ValueError(f"explore: replay is a plan that a finding has printed, not {replay!r}")
    if "may_raise" in keywords and not (deep or replay):
        raise ValueError("explore: may_raise goes with deep=True")
    may_raise = _several(keywords.get("may_raise"))
    for each in may_raise:
        if not (isinstance(each, type) and issubclass(each, Exception)):
            raise ValueError(f"explore: may_raise takes classes of exception, not {each!r}")
    try:
        options = Options(
            runs,
            cuts=keywords["cuts"],
            deep=deep,
            fatal=bool(may_raise),
            skip=[str(each) for each in _several(keywords.get("skip"))],
            replay=replay,
            known=[str(each) for each in _several(keywords.get("known"))],
            max_findings=most,
        )
    except ValueError as error:
        raise ValueError(f"explore: {error}") from None
    return ExploreMarker(options, may_raise)


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 1


def _several(value: object) -> tuple[Any, ...]:
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(value)
    return () if value is None else (value,)
