"""The names of our markers, which a project may already use for markers of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

PREFIX_OPTION = "emulator_marker_prefix"

_HELP = {
    "scenario": "(*paths_or_dicts, fail_on=[], **settings): load scenarios into the emulator.",
    "explore": (
        "(n, cuts=False, deep=False, may_raise=(), skip=[]): repeat for at most n runs, with "
        "other orders and quirks; with cut streams too; or with all that can go wrong."
    ),
}


def declare(config: pytest.Config) -> None:
    for name, text in _HELP.items():
        config.addinivalue_line("markers", _prefixed(config, name) + text)


def closest(item: pytest.Item, name: str) -> pytest.Mark | None:
    return item.get_closest_marker(_prefixed(item.config, name))


def every(item: pytest.Item, name: str) -> list[pytest.Mark]:
    """From the module's inwards."""
    return list(item.iter_markers(_prefixed(item.config, name)))[::-1]


def clashes(config: pytest.Config) -> list[str]:
    """A line for each of our markers that the project declares as well.

    It cannot be an error, nor free the name: the project may be declaring ours.
    """
    declared = [re.split(r"[(:]", line)[0].strip() for line in config.getini("markers")]
    names = [_prefixed(config, name) for name in _HELP]
    return [f"emulator: {_advice(name)}" for name in names if declared.count(name) > 1]


@contextmanager
def may_be_the_projects(item: pytest.Item, name: str) -> Iterator[None]:
    """If a test with this marker fails in here, the failure also says how to free the name."""
    try:
        yield
    except pytest.fail.Exception as failure:
        if item.config.getini(PREFIX_OPTION) or not closest(item, name):
            raise
        raise pytest.fail.Exception(f"{failure.msg}\n{_advice(name)}", pytrace=False) from None


def _prefixed(config: pytest.Config, name: str) -> str:
    return f"{config.getini(PREFIX_OPTION)}{name}"


def _advice(name: str) -> str:
    return (
        f"If the marker `{name}` is the project's own, free its name with "
        f"`{PREFIX_OPTION} = agents_` in the pytest configuration."
    )
