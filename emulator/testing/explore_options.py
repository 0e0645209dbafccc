"""The arguments of `@pytest.mark.explore`, and the plan of `--emulator-replay`."""

from dataclasses import dataclass
from typing import Any

import pytest

from emulator.base.text import quoted, suggest
from emulator.exploring.plans import Plan, check_skipped
from emulator.schema.explorations import DEFAULT_RUNS

_DEFAULT_SHALLOW_RUNS = 20
_KEYS = ("n", "cuts", "deep", "may_raise", "skip")
_USAGE = "explore takes a number of runs, and optionally cuts=True"


@dataclass(frozen=True)
class ExploreOptions:
    runs: int = DEFAULT_RUNS
    cuts: bool = False
    deep: bool = False
    may_raise: tuple[type[BaseException], ...] = ()
    skip: tuple[str, ...] = ()


def read_marker(marker: pytest.Mark | None, config: pytest.Config) -> ExploreOptions:
    try:
        Plan.parse(config.getoption("emulator_replay") or "")
    except ValueError as error:
        raise pytest.UsageError(f"--emulator-replay: {error}") from None
    try:
        return _read(marker.args, dict(marker.kwargs)) if marker else ExploreOptions()
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


def _read(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> ExploreOptions:
    for key in keywords:
        if key not in _KEYS:
            raise ValueError(f"{_USAGE} or deep=True, not {quoted(key)}; {suggest(key, _KEYS)}")
    if type(deep := keywords.get("deep", False)) is not bool:
        raise ValueError(f"explore: deep is True or False, not {deep!r}")
    default = arguments[0] if arguments else DEFAULT_RUNS if deep else _DEFAULT_SHALLOW_RUNS
    runs = keywords.get("n", default)
    if len(arguments) > 1 or type(runs) is not int or runs < 1:
        raise ValueError(f"{_USAGE} or deep=True")
    if "may_raise" in keywords and not deep:
        raise ValueError("explore: may_raise goes with deep=True")
    may_raise = _several(keywords.get("may_raise"))
    for each in may_raise:
        if not (isinstance(each, type) and issubclass(each, Exception)):
            raise ValueError(f"explore: may_raise takes classes of exception, not {each!r}")
    try:
        skip = tuple(check_skipped(str(kind)) for kind in _several(keywords.get("skip")))
    except ValueError as error:
        raise ValueError(f"explore: skip: {error}") from None
    return ExploreOptions(runs, keywords.get("cuts", False), deep, may_raise, skip)


def _several(value: object) -> tuple[Any, ...]:
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(value)
    return () if value is None else (value,)
