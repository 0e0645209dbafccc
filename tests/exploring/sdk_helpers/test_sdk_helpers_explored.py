"""The SDKs' own tool runner and worker under deep exploration. `RUNS` makes it longer."""

import asyncio
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import anthropic
import pytest

from tests.harness.events import message, texts
from tests.harness.outside import fetched, program, run_client

# The second run has every quirk. The later ones wait for the helpers' own back-off.
RUNS = int(os.environ.get("RUNS", 2))
# The manual says what each of these does to them.
SKIPPED = ["stall", "request/environments.work.ack", "request/environments.work.heartbeat"]

explored = pytest.mark.explore(RUNS, deep=True, skip=SKIPPED)
scenario = pytest.mark.scenario("scenario.yaml")


@pytest.fixture
def shouted():
    return []


@pytest.fixture
def shout(shouted):
    @anthropic.beta_async_tool
    async def shout(word: str) -> str:
        """Shouts."""
        shouted.append(word)
        return word.upper()

    return shout


def start(emulator, environment_id):
    """As the application would, which is not what is explored here."""
    sessions = emulator.client.with_options(max_retries=0).beta.sessions
    while not emulator.threads():
        with suppress(anthropic.APIError):
            sessions.create(agent="lead", environment_id=environment_id, initial_events=[message()])
    return emulator.thread().session_id


@explored
@scenario
@pytest.mark.asyncio
async def test_the_python_tool_runner_runs_each_call_once(emulator, shout, shouted):
    session_id = start(emulator, "cloud")
    async with emulator.async_client as client:
        runner = client.beta.sessions.events.tool_runner(session_id, tools=[shout], max_idle=0.05)
        assert not any([call.is_error async for call in runner])
    assert (shouted, texts(emulator.events())) == (["kelp", "reef"], ["KELP REEF"])


@explored
@scenario
@pytest.mark.asyncio
async def test_the_python_worker_runs_each_call_once(emulator, shout, shouted, tmp_path):
    start(emulator, "env_own")
    async with emulator.async_client as client:
        worker = client.beta.environments.work.worker(
            environment_id="env_own",
            environment_key=emulator.environment_key("env_own"),
            workdir=tmp_path,
            tools=[shout],
        )
        running = asyncio.create_task(worker.run())
        try:
            await emulator.async_wait_for("agent.message", timeout=60)
        finally:
            running.cancel()
            await asyncio.wait([running])
    assert (shouted, texts(emulator.events())) == (["kelp", "reef"], ["KELP REEF"])


@pytest.mark.timeout(60 + 10 * RUNS)
@pytest.mark.parametrize("helper", ["runner", "worker"])
def test_a_typescript_helper_runs_each_call_once(api, tmp_path, helper):
    node = program("node")
    shutil.copytree(Path(__file__).parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(fetched("node_modules"))
    options = json.dumps({"runs": RUNS, "skip": SKIPPED})
    command = [node, "explore.mjs", helper, options]
    result = json.loads(run_client(api, *command, cwd=tmp_path, seconds=40 + 5 * RUNS))
    assert result["passed"], result
    assert result["text"].startswith(f"{RUNS} runs passed")
    assert "history_lag" in result["text"]
