"""The trials of the growth benchmark's ratios. Each returns milliseconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks import calls, servers
from benchmarks.load import Connection, request
from benchmarks.table import milliseconds


def long_message(*options: str) -> float:
    """10 MB of text that could hold a secret on every line."""
    line = "Mail ada@example.org about width=80, as it says in the log.\n"
    return _turn([{"say": "Read."}], line * (10_000_000 // len(line)), *options)


def workflow_runs(runs: int) -> float:
    agents = {"agent": "scanner", "task": "Scan a module", "copies": 100}
    phases = [{"name": "Scan", "delegate": agents}]
    return _turn([{"workflow": {"name": f"run{n}", "phases": phases}} for n in range(runs)])


def parallel_calls(count: int) -> float:
    return _turn([{"tool": [{"name": "bash", "input": {"command": "ls"}}] * count}])


def memories(count: int) -> float:
    """Fill a store, and then list it page by page, as a worker does."""
    with servers.emulator() as server, Connection(server) as connection:
        store = connection.json(request("POST", "/v1/memory_stores", {"name": "notes"}))
        path = f"/v1/memory_stores/{store['id']}/memories"
        bodies = ({"path": f"/notes/{n % 10}/{n}.md", "content": "A note."} for n in range(count))
        creates = [request("POST", path, body) for body in bodies]

        def fill_and_list() -> None:
            for create in creates:
                connection.call(create)
            page = connection.json(request("GET", f"{path}?view=full"))
            while cursor := page.get("next_page"):
                page = connection.json(request("GET", f"{path}?view=full&page={cursor}"))

        return milliseconds(fill_and_list)


def _turn(script: list[Any], text: str = "Go", *options: str) -> float:
    """From a message until the world has come to rest, which a later request waits for."""
    with _session(script, *options) as (connection, session_id):
        message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
        send = request("POST", f"/v1/sessions/{session_id}/events", {"events": [message]})
        last = request("GET", f"/v1/sessions/{session_id}/events?limit=1&order=desc")
        time = milliseconds(lambda: (connection.call(send), connection.call(last)))
        if b'"end_turn"' not in (event := connection.call(last)):
            raise RuntimeError(f"the turn did not end well: {event.decode()}")
        return time


@contextmanager
def _session(script: list[Any], *options: str) -> Iterator[tuple[Connection, str]]:
    """A session whose agent has this script."""
    agents = {
        "worker": {"id": "agent_worker", "script": script},
        "scanner": {"script": [{"report": "Clean."}]},
    }
    scenario = {"timing": "instant", "environments": ["env_bench"], "agents": agents}
    with servers.playing(scenario, *options) as server, Connection(server) as connection:
        yield connection, connection.json(calls.create_session())["id"]
