import pytest


@pytest.fixture
def advance(api, server):
    """Moves the world's clock on by some seconds."""
    return lambda seconds: server.app.worlds.get(api.key).world.clock.advance(seconds)
