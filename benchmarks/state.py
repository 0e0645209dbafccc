"""What `serve --state` costs: in a test, at the start, and as the file grows."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import calls, servers
from benchmarks.load import Connection, request
from benchmarks.startup import first_answer
from benchmarks.table import Row, interleaved, milliseconds
from benchmarks.testing import whole_test
from emulator import Emulator

_REPEATS = 5
# What "the same" allows for the difference between two processes.
_TOLERANCE = 1.2


def state(sessions: int = 1000, rounds: int = 41) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield _sdk_test(folder / "new", rounds)
        few, many = (_filled(folder / str(n), n) for n in (sessions // 100, sessions))
        yield _start(many, sessions, rounds // 4 + 1)
        yield _request(few, many, sessions, rounds)


def _keeping(path: Path) -> AbstractContextManager[servers.Server]:
    return servers.emulator(servers.SCENARIO, "--state", str(path))


def _filled(path: Path, sessions: int) -> Path:
    with _keeping(path) as server, Connection(server) as connection:
        for _ in range(sessions):
            connection.call(calls.create_session(with_turn=True))
    return path


def _sdk_test(path: Path, rounds: int) -> Row:
    def trial(emulator: Emulator) -> list[float]:
        return [milliseconds(partial(whole_test, emulator.client), _REPEATS)]

    with ExitStack() as stack:
        both = map(stack.enter_context, (_keeping(path), servers.emulator()))
        handles = [stack.enter_context(Emulator.connect(each.url, "bench")) for each in both]
        trials = [partial(trial, each) for each in handles]
        interleaved(1, *trials)
        [time], [base] = interleaved(rounds, *trials)
    figure, without = f"{time:.1f} ms ({time / base:.2f}x)", f"without: {base:.1f} ms"
    return Row(
        "Whole SDK test: `serve --state`", figure, without, "at most 1.5x", time <= 1.5 * base
    )


def _start(path: Path, sessions: int, rounds: int) -> Row:
    launches = partial(_keeping, path), servers.emulator
    trials = [partial(first_answer, each, request("GET", "/v1/sessions")) for each in launches]
    (time, _), (base, _) = interleaved(rounds, *trials)
    return Row(
        f"Process start to a page of sessions, with {sessions:,} stored sessions",
        f"{time:.0f} ms ({time / base:.2f}x), for {path.stat().st_size / 1e6:.0f} MB",
        f"without a state file: {base:.0f} ms",
        "at most 2x",
        time <= 2 * base,
    )


def _request(few: Path, many: Path, sessions: int, rounds: int) -> Row:
    def trial(connection: Connection) -> list[float]:
        turn = partial(connection.call, calls.create_session(with_turn=True))
        return [milliseconds(turn, _REPEATS)]

    with ExitStack() as stack:
        both = [stack.enter_context(_keeping(each)) for each in (many, few)]
        trials = [partial(trial, stack.enter_context(Connection(each))) for each in both]
        [time], [base] = interleaved(rounds, *trials)
    return Row(
        f"A session with a turn, added to {sessions:,} stored sessions",
        f"{time:.2f} ms ({time / base:.2f}x)",
        f"to {sessions // 100:,}: {base:.2f} ms",
        f"the same (at most {_TOLERANCE}x)",
        time <= _TOLERANCE * base,
    )
