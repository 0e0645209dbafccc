"""What a new world costs on a server with many scenarios, of which it uses one."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import calls, servers
from benchmarks.load import Connection
from benchmarks.table import Row, interleaved, milliseconds

_FEW, _MANY, _AT_MOST = 10, 1500, 2
_WARM_UP_WORLDS, _WORLDS = 5, 300


def new_worlds(rounds: int = 3) -> Iterator[Row]:
    trials = (partial(_cost, count) for count in (_FEW, _MANY))
    (few_time, few_memory), (time, memory) = interleaved(rounds, *trials)
    yield Row(
        f"A new world and its first turn, among {_MANY:,} scenarios",
        f"{time:.2f} ms ({time / few_time:.1f}x), {memory:.0f} KB ({memory / few_memory:.1f}x)",
        f"among {_FEW}: {few_time:.2f} ms, {few_memory:.0f} KB",
        f"at most {_AT_MOST}x each",
        time <= _AT_MOST * few_time and memory <= _AT_MOST * few_memory,
    )


def _cost(scenarios: int) -> tuple[float, float]:
    """Milliseconds and kilobytes for each world."""
    creations = [
        calls.create_session(f"emu-{n}", with_turn=True) for n in range(_WARM_UP_WORLDS + _WORLDS)
    ]
    with TemporaryDirectory() as folder:
        shutil.copy(servers.SCENARIO, Path(folder, "0.yaml"))  # The oldest is the hardest to find.
        for n in range(1, scenarios):
            Path(folder, f"{n}.json").write_text(json.dumps(_unused(n)))
        with servers.emulator(Path(folder)) as server, Connection(server) as connection:
            for each in creations[:_WARM_UP_WORLDS]:
                connection.call(each)
            before = server.megabytes()
            time = milliseconds(lambda: [connection.call(c) for c in creations[_WARM_UP_WORLDS:]])
            return time / _WORLDS, 1000 * (server.megabytes() - before) / _WORLDS


def _unused(n: int) -> object:
    lead = {"id": f"agent_{n}", "script": [{"delegate": {f"member{n}": "Go"}}]}
    return {
        "agents": {f"lead{n}": lead, f"member{n}": {"script": [{"hold": f"hold{n}"}]}},
        "environments": [f"env_{n}"],
        "memory_stores": [{"id": f"memstore_{n}", "memories": {"/notes.md": "Notes."}}],
        "faults": [{"stream": "primary", "after": "agent.message"}],
    }
