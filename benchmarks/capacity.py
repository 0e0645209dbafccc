"""A crowded server, and one that has seen many worlds come and go."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks import calls, servers
from benchmarks.load import Connection, flood, request
from benchmarks.table import Row, milliseconds

_SENDERS = (1, 8)
_WARM_UP_WORLDS = 20


def streams(sessions: int = 1000, rounds: int = 3) -> Iterator[Row]:
    wrong, memories, *latencies = zip(*(_crowd(sessions) for _ in range(rounds)), strict=True)
    yield Row(
        f"{sessions:,} sessions with {2 * sessions:,} open streams",
        f"{sum(wrong)} streams differ from their history, {median(memories):.0f} MB at the peak",
        "",
        "no event lost or reordered, under 250 MB",
        not any(wrong) and median(memories) < 250,
    )
    for senders, latency in zip(_SENDERS, map(median, latencies), strict=True):
        measure = f"Other requests meanwhile, with turns played {senders} at a time"
        yield Row(measure, f"{latency:.1f} ms", "", "under 10 ms", latency < 10)


def _crowd(sessions: int) -> tuple[float, ...]:
    """Every session plays a turn, while another client reads a session of its own."""
    with servers.emulator() as server, Connection(server) as connection, ExitStack() as stack:
        bystander, *ids = (
            connection.json(calls.create_session())["id"] for _ in range(1 + sessions)
        )
        readers = [(each, stack.enter_context(Connection(server))) for each in 2 * ids]
        for session_id, reader in readers:
            reader.open_stream(calls.stream(session_id))
        read = partial(connection.call, calls.read_session(bystander))

        def latency_during(turns: list[str], senders: int) -> float:
            with ThreadPoolExecutor() as pool:
                sending = pool.submit(flood, server, [calls.send(each) for each in turns], senders)
                latencies = [milliseconds(read)]
                while not sending.done():
                    latencies.append(milliseconds(read))
                sending.result()
            return median(latencies)

        latencies = [latency_during(ids[n :: len(_SENDERS)], s) for n, s in enumerate(_SENDERS)]
        wrong = 0
        for session_id, reader in readers:
            history = connection.json(request("GET", f"/v1/sessions/{session_id}/events"))["data"]
            seen = calls.events_in(reader.read_through(calls.END_OF_TURN))
            wrong += seen != history or len(seen) != calls.EVENTS_PER_TURN
        return wrong, server.megabytes(peak=True), *latencies


def worlds(count: int = 10_000) -> Iterator[Row]:
    """One round: it is long, and memory varies little between runs."""
    with servers.emulator() as server:
        _come_and_go(server, _WARM_UP_WORLDS)
        before = server.megabytes()
        _come_and_go(server, count)
        after = server.megabytes()
    yield Row(
        f"Memory after {count:,} worlds were made and freed",
        f"{after:.1f} MB ({after / before - 1:+.1%})",
        f"before: {before:.1f} MB",
        "within 10%",
        after <= 1.1 * before,
    )


def _come_and_go(server: servers.Server, count: int) -> None:
    with Connection(server) as connection:
        for number in range(count):
            key = f"emu-{number}"
            connection.call(calls.create_session(key, with_turn=number % 10 == 0))
            connection.call(request("DELETE", "/_emulator/world", key=key))
