"""The fixture's short name, `emulator`, which gives way to a project's own fixture of that name."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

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
    for each in reversed(definitions or ()):
        if "emulator" not in each.argnames:
            return bool(each.func.__module__ == __name__)
    return False
