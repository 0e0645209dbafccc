"""Runs a world on the event loop."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from emulator.base.errors import ApiError, ScenarioError
from emulator.base.text import canonical
from emulator.engine import scheduler
from emulator.judging import report
from emulator.judging.judge import play_pending_turns
from emulator.server.web.webhook_client import WebhookClient
from emulator.world.world import World

T = TypeVar("T")

# A few milliseconds of work, after which other worlds and the streams get their turn.
_STEPS_PER_SLICE = 500
_FUNCTION_SECONDS = 1.0
_ROUNDS_WITH_FUNCTIONS = 100


class UnsavedError(ApiError):
    """A change could not be written to the state file."""

    def __init__(self, hint: str) -> None:
        super().__init__(status=507, hint=hint)


class Driver:
    def __init__(self, world: World, save: Callable[[], None] | None = None) -> None:
        """`save` is called before anyone can learn of a change. It raises `UnsavedError`."""
        self.world, self._save = world, save
        self._unsaved: UnsavedError | None = None
        self.closed = False
        self.used_at = 0.0
        self._wakes, self._wakes_if_as_judged = 0, -1
        self._alarm: asyncio.Handle | None = None
        self._waiters: set[asyncio.Event] = set()
        self._webhook_client = WebhookClient(world.webhooks, self.run_to_rest)
        self._writing = asyncio.Lock()

    async def admit_write(self) -> None:
        """One for each round of the loop, since a write may play a whole turn.

        Reads, streams and other worlds then wait for one of a burst's turns, and not for all.
        """
        await self._writing.acquire()
        asyncio.get_running_loop().call_soon(self._writing.release)

    async def run_to_rest(self) -> None:
        """Run until nothing can move.

        Every request does this before and after it acts. It thus never sees half a transition, and
        the same requests give the same events however busy the machine is.
        """
        while self._run_slice():
            await asyncio.sleep(0)

    async def run_or_refuse(self) -> None:
        """`run_to_rest` for a request, which is refused if what it follows could not be saved."""
        more = self._run_slice()
        if self._unsaved:
            raise self._unsaved.with_traceback(None)
        if more:
            await asyncio.sleep(0)
            await self.run_to_rest()

    async def wait_for_functions(self) -> None:
        """The world is not at rest while a function is about to send its next step.

        The wait is short, since the function may be at a breakpoint, or waiting for this request.
        """
        turns = self.world.outside.turns
        if turns.deciding():
            await self.until(lambda: not turns.deciding() or None, _FUNCTION_SECONDS)
            for turn in turns.deciding():
                turn.is_overdue = True
            await self.run_to_rest()

    async def play_pending_turns(self) -> None:
        """Before a world is judged. A function's steps may leave further turns pending."""
        for _ in range(_ROUNDS_WITH_FUNCTIONS):
            if self.closed or not play_pending_turns(self.world):
                break
            await self.run_to_rest()
            await self.wait_for_functions()

    async def until(self, find: Callable[[], T | None], timeout: float) -> T | None:
        """What `find` returns once it returns something, or None after the timeout."""
        changed = asyncio.Event()
        self._waiters.add(changed)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while find() is None and not self.closed:
                        changed.clear()
                        await changed.wait()
        finally:
            self._waiters.discard(changed)
        return find()

    async def wait(
        self, is_decided: Callable[[], object], timeout: float, session: str | None = None
    ) -> str:
        """A test's wait. The result is why it ended, for when it is still not decided.

        It also ends if that session, or any, gets stuck, whose diagnosis is the better message.
        """
        times_stuck, key = self.world.watchdog.times_stuck, session and canonical(session)
        before = times_stuck[key]
        await self.until(lambda: is_decided() or times_stuck[key] > before or None, timeout)
        if self.closed:
            return "the world was reset or freed"
        return "a session is stuck" if times_stuck[key] > before else f"timeout {timeout:g} s"

    def wait_failed(self, problem: str, session: str | None = None) -> ApiError:
        return ApiError(status=408, hint=f"{problem}\n{report.explain(self.world, session)}")

    def note_judged(self) -> None:
        self._wakes_if_as_judged = self._wakes + 1  # The judging request itself ends with one.

    @property
    def is_as_judged(self) -> bool:
        """Whether no request, timer or webhook has touched the world since `note_judged`."""
        return self._wakes == self._wakes_if_as_judged

    def wake_waiters(self) -> None:
        self._wakes += 1
        for waiter in self._waiters:
            waiter.set()

    @contextlib.contextmanager
    def recording_bugs(self) -> Iterator[None]:
        """A bug of ours must fail the test, even if the client swallows the 500."""
        try:
            yield
        except (ApiError, ScenarioError):
            raise
        except Exception as error:
            scheduler.report_bug(self.world.runtime, error)
            raise

    def close(self) -> None:
        self.closed = True
        self.world.close()
        self._webhook_client.close()
        self._came_to_rest()

    def _run_slice(self) -> bool:
        more = not self.closed and self.world.run(_STEPS_PER_SLICE)
        if self._save and not self.closed:
            try:
                self._save()
            except UnsavedError as error:
                self._unsaved, more = error, False
        if not more:
            self._came_to_rest()
        return more

    def _came_to_rest(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        seconds = None if self.closed else self.world.clock.seconds_to_next_timer()
        self._alarm = None
        if seconds is not None:
            self._alarm = asyncio.get_running_loop().call_later(seconds, self._ring)
        self.wake_waiters()
        if not self.closed:
            self._webhook_client.take(self.world.webhooks.take_due())

    def _ring(self) -> None:
        if self._run_slice():
            self._alarm = asyncio.get_running_loop().call_soon(self._ring)
