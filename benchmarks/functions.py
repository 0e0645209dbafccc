"""What a step costs when a function takes it."""

import threading
from collections.abc import Iterator
from functools import partial
from time import perf_counter

from benchmarks import calls, servers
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
