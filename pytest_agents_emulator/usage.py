"""Which tests use the emulator, and which wider fixtures those tests need."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import pytest

from pytest_agents_emulator import markers, short_name


class Users(NamedTuple):
    """The tests that need one instance of a wider fixture."""

    first_of_ours: pytest.Item | None
    has_others: bool
    """Whether a test that does not use the emulator is among them."""


class Usage:
    def __init__(self, items: list[pytest.Item]) -> None:
        self._ours = {item for item in items if uses_emulator(item)}
        self._items_in: dict[object, list[pytest.Item]] = defaultdict(list)
        for item in items if self._ours else ():
            for node in item.listchain():
                self._items_in[node].append(item)

    @property
    def is_empty(self) -> bool:
        return not self._ours

    def users_of(self, fixture: pytest.FixtureDef[Any], scope: object, by: pytest.Item) -> Users:
        """For the instance that the test `by` is setting up, which lasts for the node `scope`."""
        parameters = _parameters_behind(fixture, by)
        users = [
            item
            for item in self._items_in[scope]
            if fixture in _definitions(item, fixture.argname)
            and all(_parameters(item).get(name) is value for name, value in parameters.items())
        ]
        ours = [item for item in users if item in self._ours]
        return Users(next(iter(ours), None), len(ours) < len(users))


def uses_emulator(item: pytest.Item) -> bool:
    """As far as is known before the test runs, when it may still ask for the fixture by name."""
    if "_emulator_first" not in getattr(item, "fixturenames", ()):
        return False  # Such as a linter's item, which has no fixtures.
    return bool(item.config.getini("emulator_autostart")) or asks_for_emulator(item)


def asks_for_emulator(item: pytest.Item) -> bool:
    return bool(
        "agents_emulator" in getattr(item, "fixturenames", ())
        or markers.closest(item, "scenario")
        or markers.closest(item, "explore")
        or short_name.ends_in_ours(_definitions(item, "emulator"))
    )


def _definitions(item: pytest.Item, name: str) -> list[pytest.FixtureDef[Any]]:
    """The fixtures of this name that the test needs: the closest, and those that it extends."""
    info = getattr(item, "_fixtureinfo", None)
    return short_name.in_use(name, info.name2fixturedefs.get(name, ()) if info else ())


def _parameters(item: pytest.Item) -> dict[str, object]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _parameters_behind(fixture: pytest.FixtureDef[Any], item: pytest.Item) -> dict[str, object]:
    """The test's parameters for this fixture, and for the fixtures on which it depends."""
    names = [fixture.argname]
    for name in names:
        needed = {argument for each in _definitions(item, name) for argument in each.argnames}
        names += needed.difference(names)
    return {name: value for name, value in _parameters(item).items() if name in names}
