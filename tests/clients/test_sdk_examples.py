"""The examples that come with the SDK, unchanged."""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests.harness.outside import fetched, run_client


def test_the_sdks_own_agents_example_runs_unchanged(api):
    output = run_client(api, sys.executable, fetched("sdk-examples") / "agents.py")
    assert "You said: Hello Claude!" in output


def test_the_sdks_streaming_deltas_example(api):
    output = run_client(
        api, sys.executable, fetched("sdk-examples") / "managed-agents-streaming-deltas-manual.py"
    )
    assert "\nYou said: Wr\n" in output
    assert "[final] You said: Write a short haiku about the ocean." in output


def test_the_sdks_examples_with_files_vaults_and_skills_run_unchanged(api):
    examples = fetched("sdk-examples")

    def run(name):
        return run_client(api, sys.executable, examples / name, GITHUB_TOKEN="dummy")

    with ThreadPoolExecutor() as pool:
        files, comprehensive = pool.map(run, ["agents_with_files.py", "agents_comprehensive.py"])
    assert "/mnt/session/uploads/data.csv" in files
    assert "You said: Read /uploads/data.csv" in files
    assert "You said: Hi! List every tool" in comprehensive
