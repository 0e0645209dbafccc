"""A crowded server, and one that has seen many worlds come and go."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks import calls, servers
from benchmarks.load import Connection, flood, request
from benchmarks.table import Row, interleaved, milliseconds

_WARM_UP_WORLDS = 20


def streams(sessions: int = 1000, rounds: int = 3) -> Iterator[Row]:
    crowds = [_crowd(sessions) for _ in range(rounds)]
    wrong, memories, latencies = zip(*crowds, strict=True)
    memory, latency = median(memories), median(latencies)
    yield Row(
        f"{sessions:,} sessions with {2 * sessions:,} open streams",
        f"{sum(wrong)} streams differ from their history, {memory:.0f} MB, {latency:.1f} ms",
        "",
        "none differs, under 250 MB, other requests under 10 ms",
        not any(wrong) and memory < 250 and latency < 10,
    )


def _crowd(sessions: int) -> tuple[int, float, float]:
    """Every session plays a turn, while another client reads a session of its own."""
    with servers.emulator() as server, Connection(server) as connection, ExitStack() as stack:
        bystander, *ids = (
            connection.json(calls.create_session())["id"] for _ in range(1 + sessions)
        )
        readers = {each: [stack.enter_context(Connection(server)) for _ in range(2)] for each in ids}
        for session_id, pair in readers.items():
            for reader in pair:
                reader.open_stream(calls.stream(session_id))

        read = partial(connection.call, calls.read_session(bystander))
        with ThreadPoolExecutor() as pool:
            turns = pool.submit(flood, server, [calls.send(each) for each in ids])
            latencies = [milliseconds(read)]
            while not turns.done():
                latencies.append(milliseconds(read))
            turns.result()

        wrong = 0
        for session_id, pair in readers.items():
            history = connection.json(request("GET", f"/v1/sessions/{session_id}/events"))["data"]
            for reader in pair:
                seen = calls.events_in(reader.read_through(calls.END_OF_TURN))
                wrong += seen != history or len(seen) != calls.EVENTS_PER_TURN
        return wrong, server.megabytes(peak=True), median(latencies)


def worlds(count: int = 10_000, rounds: int = 1) -> Iterator[Row]:
    [(before, after)] = interleaved(rounds, partial(_come_and_go, count))
    yield Row(
        f"{count:,} worlds made and dropped",
        f"{after:.1f} MB ({after / before - 1:+.1%})",
        f"before: {before:.1f} MB",
        "within 10%",
        after <= 1.1 * before,
    )


def _come_and_go(count: int) -> tuple[float, float]:
    with servers.emulator() as server, Connection(server) as connection:

        def memory_after(worlds: int) -> float:
            for key in (f"emu-{n}" for n in range(worlds)):
                connection.call(calls.create_session(key, with_turn=True))
                connection.call(request("DELETE", "/_emulator/world", key=key))
            return server.megabytes()

        return memory_after(_WARM_UP_WORLDS), memory_after(count)
