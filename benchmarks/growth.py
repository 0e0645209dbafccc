"""What ten times as much of something costs, each on a new server."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchmarks import calls, functions, servers, workloads
from benchmarks.load import Connection, request
from benchmarks.new_worlds import new_worlds
from benchmarks.ratios import Ratio, tenfold
from benchmarks.table import Row, interleaved, milliseconds

_WARM_UP_STEPS = 20
_PAGE_ROUNDS, _PAGE_READS = 51, 5
# What "the same" allows for the difference between two processes.
_PAGE_TOLERANCE = 1.2

RATIOS = {
    "long-message": Ratio(
        "A 10 MB message",
        workloads.long_message,
        "with `--quiet`",
        partial(workloads.long_message, "--quiet"),
        at_most=2,
    ),
    "workflow-runs": tenfold("workflow runs of 100 agents", 3, workloads.workflow_runs),
    "parallel-calls": tenfold("parallel calls", 500, workloads.parallel_calls),
    "answered-calls": tenfold("parallel calls that are answered", 500, workloads.answered_calls),
    "single-answers": tenfold("calls answered one by one", 100, workloads.calls_answered_singly),
    "memories": tenfold("memories", 200, workloads.memories),
    "memory-histories": tenfold("memories' histories", 200, workloads.memory_histories),
    "waiting-functions": tenfold("sessions that wait in functions", 20, functions.waiting_sessions),
}
"""The rows that only compare two times. Each can be measured alone, by its name."""


@dataclass(frozen=True)
class _Dimension:
    noun: str
    per_step: int
    step: Callable[[str, int], bytes]
    """The request that adds to it, given a session's id and the step's number."""
    page: str = ""


_DIMENSIONS = (
    _Dimension(
        "events",
        calls.EVENTS_PER_TURN,
        lambda session_id, _: calls.send(session_id),
        "/v1/sessions/{}/events?limit=20&order=desc",
    ),
    _Dimension(
        "sessions", 1, lambda *_: calls.create_session(with_turn=True), "/v1/sessions?limit=20"
    ),
    _Dimension("worlds", 1, lambda _, n: calls.create_session(f"emu-{n}", with_turn=True)),
)


class _Grown(NamedTuple):
    """A server after its steps, with the time that they took and the memory that they added."""

    connection: Connection
    session_id: str
    time: float
    memory: float


def growth(steps: int = 100, rounds: int = 5) -> Iterator[Row]:
    for dimension in _DIMENSIONS:
        trials = (partial(_grow, dimension, count) for count in (steps, 10 * steps))
        (time, memory), (time_10, memory_10) = interleaved(rounds, *trials)
        few = f"{steps * dimension.per_step:,} {dimension.noun}"
        many = f"{10 * steps * dimension.per_step:,} {dimension.noun}"
        yield Row(
            f"Time and memory for {many}",
            f"{time_10:,.0f} ms ({time_10 / time:.1f}x), "
            f"{memory_10:.1f} MB ({memory_10 / memory:.1f}x)",
            f"{few}: {time:,.0f} ms, {memory:.1f} MB",
            "at most 13x each",
            time_10 <= 13 * time and memory_10 <= 13 * memory,
        )
        if dimension.page:
            page, page_10 = _pages(dimension, steps, 10 * steps)
            yield Row(
                f"A page of 20 among {many}",
                f"{page_10:.2f} ms ({page_10 / page:.2f}x)",
                f"{few}: {page:.2f} ms",
                f"the same (at most {_PAGE_TOLERANCE}x)",
                page_10 <= _PAGE_TOLERANCE * page,
            )
    yield from new_worlds()
    for name in RATIOS:
        yield from ratio(name, rounds)


def ratio(name: str, rounds: int = 5) -> Iterator[Row]:
    yield RATIOS[name].row(rounds)


def _grow(dimension: _Dimension, steps: int) -> tuple[float, float]:
    with _grown(dimension, steps) as grown:
        return grown.time, grown.memory


def _pages(dimension: _Dimension, *sizes: int) -> list[float]:
    """The servers are read in turn, since the machine drifts by more than is allowed here."""

    def read(grown: _Grown) -> list[float]:
        page = request("GET", dimension.page.format(grown.session_id))
        return [milliseconds(partial(grown.connection.call, page), _PAGE_READS)]

    with ExitStack() as stack:
        trials = [partial(read, stack.enter_context(_grown(dimension, each))) for each in sizes]
        return [time for [time] in interleaved(_PAGE_ROUNDS, *trials)]


@contextmanager
def _grown(dimension: _Dimension, steps: int) -> Iterator[_Grown]:
    with servers.emulator() as server, Connection(server) as connection:
        session_id = connection.json(calls.create_session())["id"]
        messages = [dimension.step(session_id, n) for n in range(_WARM_UP_STEPS + steps)]
        for message in messages[:_WARM_UP_STEPS]:
            connection.call(message)
        before = server.megabytes()
        time = milliseconds(lambda: [connection.call(each) for each in messages[_WARM_UP_STEPS:]])
        yield _Grown(connection, session_id, time, server.megabytes() - before)
