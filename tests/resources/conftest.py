import pytest


@pytest.fixture
def advance(api):
    return lambda seconds: api.control("clock/advance", json={"seconds": seconds})
