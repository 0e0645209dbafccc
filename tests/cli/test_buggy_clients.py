from pathlib import Path

import pytest

from benchmarks.buggy_clients import CORRECT, happy_path
from benchmarks.buggy_clients.release import STOP, Release, ReleaseError

SCENARIO = Path(happy_path.__file__).with_name("release.yaml")


@pytest.mark.scenario(str(SCENARIO))
@pytest.mark.parametrize(
    "client", [*CORRECT, "ArchivesOnReport", "ExpectsReportsInOrder", "HasFiveBugs"]
)
def test_a_client_passes_the_ordinary_test_when_nothing_goes_wrong(emulator, monkeypatch, client):
    monkeypatch.setenv("CLIENT", client)
    happy_path.test_a_release_is_published_migrated_and_tidied_up(emulator)


def with_workflow(emulator, checker, migrator=None, **settings):
    """The same release, with a workflow run beside the three children."""
    phase = {"name": "Check", "delegate": {"checker": "Check"}}
    script = [
        {"workflow": {"name": "checks", "phases": [phase], "wait": False}},
        {"delegate": {"writer": "Write", "builder": "Publish", "migrator": "Migrate"}},
        {"await": "checks"},
        {"say": "Version 1.4.0 is out."},
    ]
    turns = [{"when": STOP, "script": [{"stop_workflow": "checks"}]}, {"script": script}]
    agents = {"lead": {"turns": turns}, "checker": {"script": checker}}
    agents |= {"migrator": {"script": migrator}} if migrator else {}
    emulator.load({"extends": "release", "agents": agents}, **settings)


@pytest.mark.scenario(str(SCENARIO))
def test_the_correct_client_waits_for_a_workflow_run(emulator):
    with_workflow(emulator, [{"sleep": "50ms"}], quirks="all")
    assert Release(emulator.client, str, bool).run("Release").summary == "Version 1.4.0 is out."


@pytest.mark.scenario(str(SCENARIO))
def test_the_correct_client_has_a_run_stopped_before_it_archives_a_failed_session(emulator):
    quirks = ["paused_runs", "workflow_run_open"]
    with_workflow(emulator, [{"hold": "h"}], [{"error": "billing_error"}], quirks=quirks)
    release = Release(emulator.client, str, bool)
    with pytest.raises(ReleaseError, match="failed"):
        release.run("Release 1.4.0")
    assert release.status() == "terminated"
