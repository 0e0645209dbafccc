"""What the plugin's modules keep on a test for each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from emulator.testing.explored_test import ExploredTest
    from emulator.testing.fixture import FixtureWorld

WORLD: pytest.StashKey[FixtureWorld] = pytest.StashKey()
"""The world of the run that is under way, until its teardown has been reported."""
EXPLORED: pytest.StashKey[ExploredTest] = pytest.StashKey()
