"""The fixture's short name, `emulator`, which gives way to a project's own fixture of that name."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from emulator import Emulator


@pytest.fixture
def emulator(agents_emulator: Emulator) -> Emulator:
    """The same as `agents_emulator`."""
    return agents_emulator


def offer(plugins: pytest.PytestPluginManager) -> None:
    # A fixture in a conftest or a later plugin overrides ours. One in an earlier plugin would lose.
    others = (getattr(plugin, "emulator", None) for plugin in plugins.get_plugins())
    if not any(isinstance(each, type(emulator)) for each in others):
        plugins.register(sys.modules[__name__])


def is_ours(request: pytest.FixtureRequest) -> bool:
    """Whether this test's `emulator` is the fixture above, or one that extends it."""
    if "emulator" in request.fixturenames:
        definitions = request._arg2fixturedefs.get("emulator")  # This knows parameters too.
    else:
        test = request.node if pytest.version_tuple >= (8, 1) else request.node.nodeid
        definitions = request._fixturemanager.getfixturedefs("emulator", test)
    return ends_in_ours(in_use("emulator", definitions or ()))


def in_use(
    name: str, definitions: Sequence[pytest.FixtureDef[Any]]
) -> list[pytest.FixtureDef[Any]]:
    """The closest of these fixtures, followed by those that it extends."""
    used = []
    for each in reversed(definitions):
        used.append(each)
        if name not in each.argnames:
            break
    return used


def ends_in_ours(used: list[pytest.FixtureDef[Any]]) -> bool:
    return bool(used and used[-1].func.__module__ == __name__)
