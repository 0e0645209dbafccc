import os

import pytest

from tests.harness.decoy import REAL_KEY, serving_decoy


@pytest.fixture
def decoy():
    with serving_decoy() as server:
        yield server


@pytest.fixture
def developer(decoy, monkeypatch):
    """A developer's shell, with the decoy as the real API."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", decoy.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", REAL_KEY)
    monkeypatch.setenv("DECOY", decoy.url)
