"""The names of our markers, which a project may already use for markers of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

PREFIX_OPTION = "emulator_marker_prefix"

_HELP = {
    "scenario": (
        "(*paths_or_dicts, fail_on=[], passthrough=[], **settings): send the test's API requests "
        "to the emulator, whose agents follow these scenarios."
    ),
    "explore": (
        "(n, cuts=False, deep=False, may_raise=(), skip=[], known=[], max_findings=None, "
        "replay=None): repeat the test under at most n plans, which reorder threads and turn on "
        "quirks. `cuts` also cuts streams, and `deep` tries all that can go wrong."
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

    A clash cannot be an error, nor free the name: the project may be declaring ours.
    """
    clashing = (name for name in _HELP if _is_declared_twice(config, name))
    return [f"emulator: {_advice(_prefixed(config, name))}" for name in clashing]


@contextmanager
def may_be_the_projects(item: pytest.Item, name: str) -> Iterator[None]:
    """If the project declares this marker too, a failure in here says how to free the name."""
    try:
        yield
    except pytest.fail.Exception as failure:
        if not (closest(item, name) and _is_declared_twice(item.config, name)):
            raise
        advice = _advice(_prefixed(item.config, name))
        raise pytest.fail.Exception(f"{failure.msg}\n{advice}", pytrace=False) from None


def _is_declared_twice(config: pytest.Config, name: str) -> bool:
    declared = [re.split(r"[(:]", line)[0].strip() for line in config.getini("markers")]
    return declared.count(_prefixed(config, name)) > 1


def _prefixed(config: pytest.Config, name: str) -> str:
    return f"{config.getini(PREFIX_OPTION)}{name}"


def _advice(name: str) -> str:
    return (
        f"If the marker `{name}` is the project's own, free its name with "
        f"`{PREFIX_OPTION} = agents_` in the pytest configuration."
    )
