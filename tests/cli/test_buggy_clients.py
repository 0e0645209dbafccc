from pathlib import Path

import pytest

from benchmarks.buggy_clients import happy_path

SCENARIO = Path(happy_path.__file__).with_name("release.yaml")


@pytest.mark.scenario(str(SCENARIO))
@pytest.mark.parametrize(
    "client", ["correct", "ArchivesOnReport", "ExpectsReportsInOrder", "ReadsFirstPageOnly"]
)
def test_a_client_passes_the_ordinary_test_when_nothing_goes_wrong(emulator, monkeypatch, client):
    monkeypatch.setenv("CLIENT", client)
    happy_path.test_a_release_is_published_migrated_and_tidied_up(emulator)
