"""Requests and deltas a second."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from time import perf_counter, process_time

from benchmarks import calls, servers
from benchmarks.load import Connection, flood, request
from benchmarks.servers import Server
from benchmarks.table import Row, interleaved
from emulator import Emulator

Trial = Callable[[], tuple[float, float]]
"""It gives a rate, and the share of that time for which the load generator was busy."""

_WARM_UP_ROUNDS = 3
_TEXT = "Twenty characters.. "  # What aimock puts in one event.


def requests(count: int = 2000, rounds: int = 11) -> Iterator[Row]:
    def calling(server: Server, message: bytes) -> Trial:
        def run() -> int:
            flood(server, repeat(message, count))
            return count

        return partial(_rate, run)

    def reading(server: Server) -> Trial:
        with Connection(server) as connection:
            session = connection.json(calls.create_session(with_turn=True))
        return calling(server, calls.read_session(session["id"]))

    def asking(server: Server) -> Trial:
        return calling(server, calls.aimock_message())

    return _compare("Requests a second, reading a session", rounds, reading, asking)


def deltas(count: int = 10_000, rounds: int = 11) -> Iterator[Row]:
    def previewed(server: Server) -> Trial:
        script = [{"say": _TEXT[:12] * count}]  # A delta here has 12 characters.
        with Emulator.connect(server.url, "bench") as emulator:
            agents = {"worker": {"id": "agent_worker", "script": script}}
            emulator.load({"timing": "instant", "environments": ["env_bench"], "agents": agents})
        return partial(_one_turn, server)

    def chunked(server: Server) -> Trial:
        fixture = {"match": {"userMessage": "Stream"}, "response": {"content": _TEXT * count}}
        with Connection(server) as connection:
            connection.call(request("POST", "/__aimock/fixtures", {"fixtures": [fixture]}))
        return partial(_one_message, server)

    return _compare("Deltas a second, of one message", rounds, previewed, chunked)


def _one_turn(server: Server) -> tuple[float, float]:
    with Connection(server) as connection, Connection(server) as stream:
        session_id = connection.json(calls.create_session())["id"]
        stream.open_stream(calls.stream(session_id, "?event_deltas[]=agent.message"))

        def run() -> int:
            connection.send(calls.send(session_id))
            return stream.read_through(calls.END_OF_TURN).count(b"\ndata: ")

        return _rate(run)


def _one_message(server: Server) -> tuple[float, float]:
    message = calls.aimock_message("Stream", stream=True)
    with Connection(server) as connection:
        return _rate(lambda: connection.call(message).count(b"\ndata: "))


def _rate(run: Callable[[], int]) -> tuple[float, float]:
    started, busy = perf_counter(), process_time()
    count = run()
    seconds = perf_counter() - started
    return count / seconds, (process_time() - busy) / seconds


def _compare(
    measure: str, rounds: int, ours: Callable[[Server], Trial], theirs: Callable[[Server], Trial]
) -> Iterator[Row]:
    with servers.emulator() as server, servers.aimock() as peer:
        trials = ours(server), theirs(peer)
        interleaved(_WARM_UP_ROUNDS, *trials)
        (rate, busy), (peer_rate, peer_busy) = interleaved(rounds, *trials)
    yield Row(
        measure,
        f"{rate:,.0f} ({rate / peer_rate:.2f}x; generator {busy:.0%} busy)",
        f"aimock: {peer_rate:,.0f} (generator {peer_busy:.0%} busy)",
    )
