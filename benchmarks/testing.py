"""What the emulator adds to a user's test."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx2
from anthropic import Anthropic

from benchmarks import calls, peer, servers
from benchmarks.load import Connection, request
from benchmarks.table import Row, interleaved, milliseconds
from emulator import Emulator

_SUITE = Path(__file__).with_name("suite.py")


def fixture(rounds: int = 3) -> Iterator[Row]:
    [bare], [with_ours], [with_theirs] = interleaved(
        rounds,
        partial(_pytest, "test_bare"),
        partial(_pytest, "test_emulator", "-p", "emulator.testing.plugin"),
        partial(_pytest, "test_aimock", "-p", "aimock_pytest.plugin"),
    )
    cost, peer_cost = with_ours - bare, with_theirs - bare
    yield Row(
        "Fixture, per test, warm",
        f"{cost:.2f} ms ({cost / peer_cost:.2f}x)",
        f"aimock's shared fixture: {peer_cost:.2f} ms",
        "at most 3 ms, and a third of aimock's",
        cost <= min(3, peer_cost / 3),
    )


def _pytest(test: str, *options: str) -> list[float]:
    variables = {
        "AIMOCK_CLI_PATH": str(peer.command_path()),
        "PYTHONPATH": str(peer.plugin_folder()),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "no_proxy": "127.0.0.1",
    }
    # The project's own pytest settings need plugins that these runs leave out.
    command = [sys.executable, "-m", "pytest", "-qs", "-c", os.devnull, "--rootdir", "."]
    command += ["-p", "no:cacheprovider", *options, f"{_SUITE}::{test}"]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if run.returncode or not (cost := re.search(r"cost: (\S+)", run.stdout)):
        raise RuntimeError(f"{test} failed:\n{run.stdout[-2000:]}{run.stderr}")
    return [float(cost[1])]


def sdk_test(repeats: int = 10, rounds: int = 9) -> Iterator[Row]:
    with (
        servers.emulator() as server,
        Emulator.connect(server.url, "bench") as served,
        Emulator(servers.SCENARIO) as in_process,
        _canned(server) as canned,
    ):

        def trial(client: Anthropic) -> list[float]:
            return [milliseconds(partial(_whole_test, client), repeats)]

        trials = [partial(trial, each) for each in (in_process.client, served.client, canned)]
        interleaved(1, *trials)
        *results, [floor] = interleaved(rounds, *trials)
    for where, [time] in zip(("in the test's process", "`serve`"), results, strict=True):
        yield Row(
            f"Whole SDK test: {where}",
            f"{time:.1f} ms ({time / floor:.2f}x)",
            f"canned bytes, no server: {floor:.1f} ms",
            "at most 2x",
            time <= 2 * floor,
        )


def _whole_test(client: Anthropic) -> None:
    api = client.beta
    agent = api.agents.create(
        name="worker", model="claude-sonnet-4-6", tools=[{"type": "agent_toolset_20260401"}]
    )
    environment = api.environments.create(name="bench")
    session = api.sessions.create(agent=agent.id, environment_id=environment.id)
    seen = 0
    with api.sessions.events.stream(session.id) as stream:
        api.sessions.events.send(session.id, events=[calls.MESSAGE])
        for event in stream:
            seen += 1
            if event.type == "session.status_idle":
                break
    if seen != calls.EVENTS_PER_TURN:
        raise RuntimeError(f"the turn had {seen} events, not {calls.EVENTS_PER_TURN}")


def _canned(server: servers.Server) -> Anthropic:
    """A client with no socket, which is handed what the server said in one run of the test."""
    with Connection(server) as connection, Connection(server) as stream:
        session_id = connection.json(calls.create_session())["id"]
        stream.open_stream(calls.stream(session_id))
        connection.call(calls.send(session_id))
        frames = stream.read_through(calls.END_OF_TURN)
    bodies: dict[str, bytes] = {}

    def answer(asked: httpx2.Request) -> httpx2.Response:
        path = asked.url.path
        if path.endswith("/stream"):
            return httpx2.Response(
                200, content=frames, headers={"content-type": "text/event-stream"}
            )
        if path not in bodies:
            with Connection(server) as connection:
                bodies[path] = connection.call(request("POST", path, json.loads(asked.content)))
        return httpx2.Response(
            200, content=bodies[path], headers={"content-type": "application/json"}
        )

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return Anthropic(base_url=server.url, api_key="bench", http_client=http)
