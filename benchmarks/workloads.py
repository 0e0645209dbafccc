"""The trials of the growth benchmark's ratios. Each returns milliseconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks import calls, servers
from benchmarks.load import Connection, request
from benchmarks.table import milliseconds

_STORE = "memstore_notes"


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
            _listed(connection, f"{path}?view=full")

        return milliseconds(fill_and_list)


def memory_histories(count: int) -> float:
    """An agent writes to its mounted store, and the client lists each memory's versions."""
    paths = (f"/mnt/memory/notes/{n % 10}/{n}.md" for n in range(count))
    writes = [{"name": "write", "input": {"file_path": each, "content": "A."}} for each in paths]
    store = f"/v1/memory_stores/{_STORE}"
    with _session([{"tool": writes}]) as (_, connection, session_id):

        def list_histories() -> None:
            for memory in _listed(connection, f"{store}/memories?limit=100"):
                connection.call(request("GET", f"{store}/memory_versions?memory_id={memory['id']}"))

        return _time_to_rest(connection, session_id, [calls.MESSAGE]) + milliseconds(list_histories)


def answered_calls(count: int) -> float:
    """Parallel calls of a custom tool, which the client answers in one request."""
    with _session([{"tool": ["lookup"] * count}]) as (_, connection, session_id):
        return _time_to_rest(connection, session_id, _answers(connection, session_id))


def calls_answered_singly(count: int) -> float:
    """The same, with a request for each answer and a stream open.

    Each answer brings an idle that lists all the calls that are still open, as on the service.
    So the bytes grow with the square of the count, whatever the emulator does.
    """
    with (
        _session([{"tool": ["lookup"] * count}]) as (server, connection, session_id),
        Connection(server) as stream,
    ):
        answers = _answers(connection, session_id)
        stream.open_stream(calls.stream(session_id))

        def answer_each() -> None:
            for answer in answers:
                connection.call(_send(session_id, [answer]))
                stream.read_through(calls.END_OF_TURN)

        return milliseconds(answer_each)


def _answers(connection: Connection, session_id: str) -> list[Any]:
    """Start the turn, and make an answer for each of its calls."""
    connection.call(calls.send(session_id))
    ids = connection.json(_last_event(session_id))["data"][0]["stop_reason"]["event_ids"]
    return [{"type": "user.custom_tool_result", "custom_tool_use_id": each} for each in ids]


def _listed(connection: Connection, target: str) -> list[Any]:
    page = connection.json(request("GET", target))
    items: list[Any] = page["data"]
    while cursor := page.get("next_page"):
        page = connection.json(request("GET", f"{target}&page={cursor}"))
        items += page["data"]
    return items


def _turn(script: list[Any], text: str = "Go", *options: str) -> float:
    message = {"type": "user.message", "content": [{"type": "text", "text": text}]}
    with _session(script, *options) as (_, connection, session_id):
        return _time_to_rest(connection, session_id, [message])


def _time_to_rest(connection: Connection, session_id: str, events: list[Any]) -> float:
    """From sending the events until the turn has ended, which a later request waits for."""
    send, last = _send(session_id, events), _last_event(session_id)
    time = milliseconds(lambda: (connection.call(send), connection.call(last)))
    if b'"end_turn"' not in (event := connection.call(last)):
        raise RuntimeError(f"the turn did not end well: {event.decode()}")
    return time


def _send(session_id: str, events: list[Any]) -> bytes:
    return request("POST", f"/v1/sessions/{session_id}/events", {"events": events})


def _last_event(session_id: str) -> bytes:
    return request("GET", f"/v1/sessions/{session_id}/events?limit=1&order=desc")


@contextmanager
def _session(script: list[Any], *options: str) -> Iterator[tuple[servers.Server, Connection, str]]:
    """A session whose agent has this script, and an empty memory store."""
    lookup = {"type": "custom", "name": "lookup", "description": "Looks it up."}
    tools = [{"type": "agent_toolset_20260401"}, lookup | {"input_schema": {"type": "object"}}]
    agents = {
        "worker": {"id": "agent_worker", "config": {"tools": tools}, "script": script},
        "scanner": {"script": [{"report": "Clean."}]},
    }
    scenario: dict[str, Any] = {
        "timing": "instant",
        "environments": ["env_bench"],
        "agents": agents,
    }
    scenario["memory_stores"] = [{"id": _STORE, "name": "notes"}]
    mounted = {"type": "memory_store", "memory_store_id": _STORE}
    body = {"agent": "agent_worker", "environment_id": "env_bench", "resources": [mounted]}
    with servers.playing(scenario, *options) as server, Connection(server) as connection:
        yield server, connection, connection.json(request("POST", "/v1/sessions", body))["id"]
