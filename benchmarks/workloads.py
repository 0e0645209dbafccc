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


def answered_calls(count: int) -> float:
    """Parallel calls of a custom tool, which the client answers in one request."""
    with _session([{"tool": ["lookup"] * count}]) as (connection, session_id):
        connection.call(calls.send(session_id))
        ids = connection.json(_last_event(session_id))["data"][0]["stop_reason"]["event_ids"]
        answers = [{"type": "user.custom_tool_result", "custom_tool_use_id": each} for each in ids]
        return _time_to_rest(connection, session_id, answers)


def _turn(script: list[Any], text: str = "Go", *options: str) -> float:
    message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
    with _session(script, *options) as (connection, session_id):
        return _time_to_rest(connection, session_id, [message])


def _time_to_rest(connection: Connection, session_id: str, events: list[Any]) -> float:
    """From sending the events until the turn has ended, which a later request waits for."""
    send = request("POST", f"/v1/sessions/{session_id}/events", {"events": events})
    last = _last_event(session_id)
    time = milliseconds(lambda: (connection.call(send), connection.call(last)))
    if b'"end_turn"' not in (event := connection.call(last)):
        raise RuntimeError(f"the turn did not end well: {event.decode()}")
    return time


def _last_event(session_id: str) -> bytes:
    return request("GET", f"/v1/sessions/{session_id}/events?limit=1&order=desc")


@contextmanager
def _session(script: list[Any], *options: str) -> Iterator[tuple[Connection, str]]:
    """A session whose agent has this script."""
    lookup = {"type": "custom", "name": "lookup", "description": "Looks it up."}
    tools = [{"type": "agent_toolset_20260401"}, lookup | {"input_schema": {"type": "object"}}]
    agents = {
        "worker": {"id": "agent_worker", "config": {"tools": tools}, "script": script},
        "scanner": {"script": [{"report": "Clean."}]},
    }
    scenario = {"timing": "instant", "environments": ["env_bench"], "agents": agents}
    with servers.playing(scenario, *options) as server, Connection(server) as connection:
        yield connection, connection.json(calls.create_session())["id"]
