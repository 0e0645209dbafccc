"""What agents cost when functions play them."""

import os
import threading
from collections.abc import Iterator
from functools import partial
from time import perf_counter, process_time

from benchmarks import calls, servers
from benchmarks.load import Connection
from benchmarks.table import Row, interleaved
from emulator import Emulator, Turn


def step(steps: int = 200, rounds: int = 11) -> Iterator[Row]:
    with (
        servers.emulator() as server,
        Emulator.connect(server.url) as served,
        Emulator(servers.SCENARIO) as in_process,
    ):
        trials = [partial(_milliseconds_a_step, each, steps) for each in (in_process, served)]
        interleaved(1, *trials)
        results = interleaved(rounds, *trials)
    for where, [time] in zip(("in the test's process", "`serve`"), results, strict=True):
        yield Row(f"A function's step: {where}", f"{time:.2f} ms", "", "under 2 ms", time < 2)


def _milliseconds_a_step(emulator: Emulator, steps: int) -> list[float]:
    taken, done = [], threading.Event()

    @emulator.agent("worker")
    def worker(turn: Turn) -> None:
        start = perf_counter()
        for _ in range(steps // 2):
            turn.say(turn.tool("bash", {"command": "ls"}, result="README.md").text)
        taken.append((perf_counter() - start) * 1000 / steps)
        done.set()

    session = emulator.client.beta.sessions.create(
        agent="agent_worker", environment_id="env_bench", initial_events=[calls.MESSAGE]
    )
    done.wait(60)
    if len(emulator.events("agent.message", session=session.id)) != steps // 2:
        raise RuntimeError(f"the function did not take its steps:\n{emulator.report()}")
    return taken


def waiting_sessions(count: int) -> float:
    """Sessions start one by one, wait at a hold, and end. The result is CPU time, of both sides."""
    ended = threading.Semaphore(0)
    with Emulator(servers.SCENARIO) as emulator:

        @emulator.agent("worker")
        def worker(turn: Turn) -> None:
            turn.hold("gate")
            turn.say("Done.")
            ended.release()

        server = servers.Server(os.getpid(), int(emulator.url.rpartition(":")[2]))
        with Connection(server) as connection:
            connection.call(calls.create_session())  # The first imports the routes.
            start = process_time()
            for _ in range(count):
                connection.call(calls.create_session(with_turn=True))
            emulator.release("gate")
            if not all(ended.acquire(timeout=60) for _ in range(count)):
                raise RuntimeError(f"a function did not end:\n{emulator.report()}")
            return (process_time() - start) * 1000
