import pytest

from tests.harness.locks import write_shop


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop(handle):
    """The world of `api`, with a project that has a resource of each kind."""
    write_shop()
    handle.load(".", timing="instant")
    return handle
