"""What the emulator adds to a user's test."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from anthropic import Anthropic

from benchmarks import calls, peer, servers
from benchmarks.load import Connection, request
from benchmarks.table import Row, interleaved, milliseconds
from emulator import Emulator

_SUITE = Path(__file__).with_name("suite.py")
_TEAM = Path(__file__).parents[1] / "scenarios/team.yaml"
_AGENT: Any = {
    "name": "worker",
    "model": "claude-sonnet-4-6",
    "tools": [{"type": "agent_toolset_20260401"}],
}


def fixture(rounds: int = 9) -> Iterator[Row]:
    [bare], [with_ours], [with_theirs] = interleaved(
        rounds,
        partial(_pytest, "test_bare"),
        partial(_pytest, "test_emulator", "-p", "pytest_agents_emulator"),
        partial(_pytest, "test_aimock", "-p", "aimock_pytest.plugin"),
    )
    cost, peer_cost = with_ours - bare, with_theirs - bare
    yield Row(
        "Fixture, per test, warm",
        f"{cost:.2f} ms ({cost / peer_cost:.2f}x)",
        f"aimock's shared fixture: {peer_cost:.2f} ms",
        "cheaper than aimock's",
        cost < peer_cost,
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


def sdk_test(repeats: int = 5, rounds: int = 41) -> Iterator[Row]:
    replies = _replies()
    with (
        servers.emulator() as server,
        Emulator.connect(server.url, "bench") as served,
        Emulator(servers.SCENARIO) as in_process,
        _canned(replies) as canned,
    ):

        def trial(client: Anthropic) -> list[float]:
            return [milliseconds(partial(whole_test, client), repeats)]

        clients = in_process.client, served.client, canned
        trials = [partial(trial, each) for each in clients]
        interleaved(1, *trials)
        *results, [base] = interleaved(rounds, *trials)
    compared_with = f"canned bytes, no server: {base:.1f} ms"
    for where, [time] in zip(("in the test's process", "`serve`"), results, strict=True):
        figure = f"{time:.1f} ms ({time / base:.2f}x)"
        yield Row(f"Whole SDK test: {where}", figure, compared_with)


def two_children(rounds: int = 15) -> Iterator[Row]:
    with Emulator(_TEAM) as patient, Emulator(_TEAM, timing="instant") as instant:

        def trial(client: Anthropic) -> list[float]:
            return [milliseconds(partial(_team_test, client))]

        trials = partial(trial, patient.client), partial(trial, instant.client)
        interleaved(1, *trials)
        [time], [instant_time] = interleaved(rounds, *trials)
    yield Row(
        "SDK test with two children, under the default timing",
        f"{time:.0f} ms",
        f"with `timing: instant`: {instant_time:.0f} ms",
    )


def whole_test(client: Anthropic) -> None:
    api = client.beta
    agent = api.agents.create(**_AGENT)
    environment = api.environments.create(name="bench")
    seen = _one_turn(client, agent.id, environment.id)
    if len(seen) != calls.EVENTS_PER_TURN:
        raise RuntimeError(f"the turn had {len(seen)} events, not {calls.EVENTS_PER_TURN}")


def _team_test(client: Anthropic) -> None:
    reports = _one_turn(client, "agent_lead", "env_team").count("agent.thread_message_received")
    if reports != 2:
        raise RuntimeError(f"{reports} children reported, not 2")


def _one_turn(client: Anthropic, agent_id: str, environment_id: str) -> list[str]:
    """The types of the events that a new session's stream shows for one message."""
    sessions, seen = client.beta.sessions, []
    session = sessions.create(agent=agent_id, environment_id=environment_id)
    with sessions.events.stream(session.id) as stream:
        sessions.events.send(session.id, events=[calls.MESSAGE])
        for event in stream:
            seen.append(str(event.type))
            if event.type == "session.status_idle":
                break
    return seen


def _replies() -> dict[str, str]:
    """What the emulator says in one run of the test, by the last word of each path."""
    with servers.emulator() as server, Connection(server) as http, Connection(server) as stream:
        replies = {
            "agents": http.call(request("POST", "/v1/agents", _AGENT)),
            "environments": http.call(request("POST", "/v1/environments", {"name": "bench"})),
            "sessions": http.call(calls.create_session()),
        }
        session_id = json.loads(replies["sessions"])["id"]
        stream.open_stream(calls.stream(session_id))
        replies["events"] = http.call(calls.send(session_id))
        replies["stream"] = stream.read_through(calls.END_OF_TURN)
    return {word: reply.decode() for word, reply in replies.items()}


def _canned(replies: dict[str, str]) -> Anthropic:
    """A client with no socket, which is handed the replies."""

    def answer(asked: httpx2.Request) -> httpx2.Response:
        word = asked.url.path.rpartition("/")[2]
        kind = "text/event-stream" if word == "stream" else "application/json"
        return httpx2.Response(200, content=replies[word], headers={"content-type": kind})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return Anthropic(base_url="http://127.0.0.1", api_key="bench", http_client=http)
