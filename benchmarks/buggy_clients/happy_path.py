"""The one test that a user would write. The file's name keeps it out of the project's suite."""

import os

import pytest

from benchmarks.buggy_clients import CLIENTS
from emulator import Emulator


@pytest.mark.scenario("release.yaml")
def test_a_release_is_published_migrated_and_tidied_up(emulator: Emulator) -> None:
    published: list[str] = []
    approved: list[str] = []

    def publish(file: str) -> str:
        published.append(file)
        return f"https://packages.example/{file}"

    def approve(command: str) -> bool:
        approved.append(command)
        return True

    release = CLIENTS[os.environ.get("CLIENT", "correct")](emulator.client, publish, approve)
    result = release.run("Release 1.4.0")

    assert result.summary == "Version 1.4.0 is out."
    assert result.reports == {
        "writer": "Three fixes.",
        "builder": "Published at https://packages.example/app-1.4.0.whl",
        "migrator": "Migrated.",
    }
    assert published == ["app-1.4.0.whl"]
    assert approved == ["./migrate"]
    threads = emulator.client.beta.sessions.threads.list(result.session_id)
    assert [t.archived_at is not None for t in threads if t.parent_thread_id] == [True] * 3
