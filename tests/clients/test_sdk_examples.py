"""The examples that come with the SDK, unchanged."""

import os
import runpy

import pytest

from tests.harness.outside import fetched


@pytest.fixture
def run_example(api, monkeypatch, capsys):
    """Runs one as a script that is told only the URL and a key, and returns what it printed.

    It runs in this process, which has already paid for importing the SDK.
    """
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", api.key)

    def run(name):
        runpy.run_path(str(fetched("sdk-examples") / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_sdks_own_agents_example_runs_unchanged(run_example):
    assert "You said: Hello Claude!" in run_example("agents.py")


def test_the_sdks_streaming_deltas_example(run_example):
    output = run_example("managed-agents-streaming-deltas-manual.py")
    assert "You said: Wr" in output.splitlines()
    assert "[final] You said: Write a short haiku about the ocean." in output


def test_the_sdks_example_with_files_runs_unchanged(run_example):
    output = run_example("agents_with_files.py")
    assert "/mnt/session/uploads/data.csv" in output
    assert "You said: Read /uploads/data.csv" in output


def test_the_sdks_example_with_vaults_and_skills_runs_unchanged(run_example, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    assert "You said: Hi! List every tool" in run_example("agents_comprehensive.py")
