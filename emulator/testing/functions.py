"""Runs agents' functions in the test's process, through the control routes.

Each agent has a thread that waits for its turns, and each turn a thread of its own, since a
coordinator can be sent a message while an earlier turn waits.
"""

import ctypes
import inspect
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from types import FrameType
from typing import Any
from urllib.parse import quote

from emulator.base.clock import monotonic
from emulator.base.text import printable, quoted
from emulator.testing.control_client import EmulatorError
from emulator.testing.turn import Turn, TurnStopped, place, plain

Function = Callable[[Turn], object]

_UNWINDING_SECONDS = 1.0
_DEBUGGER_MODULES = ("bdb", "pydevd", "_pydevd_bundle")
_ERROR_CHARACTERS = 2000
_IDLE_POLL_SECONDS = 30
_BUSY_POLL_SECONDS = 0.25
"""While a function runs, this is how often we look whether it is at a breakpoint."""


class Functions:
    """The functions of one handle. `call` makes a request to its world's control API."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call
        self._functions: dict[str, Function] = {}
        self._pollers: dict[str, threading.Thread] = {}
        self._started: dict[str, threading.Thread] = {}
        """The threads that play turns, by the turn's id."""
        self._failures: list[BaseException] = []
        self._next_look = 0.0
        self.times_paused = 0
        """A count that grows for as long as a debugger holds a function."""

    def add(self, name: str, function: Function, **keys: object) -> None:
        _check_is_plain(function)
        body = {"name": name, "at": _defined_at(function), **plain(keys)}
        name = self._call("POST", "agents", **body)["name"]  # As the server has normalised it.
        self._functions[name] = function
        # PyCharm and VS Code pause every thread, so the server has to be told beforehand.
        if "pydevd" in sys.modules:
            self._call("POST", "debugging", seconds=3600)
        if name not in self._pollers or not self._pollers[name].is_alive():
            self._pollers[name] = _thread(f"turns of {name}", self._poll, name)
            self._pollers[name].start()

    def raise_failure(self) -> None:
        """Raise what a function has raised, once the functions of ended turns have returned."""
        __tracebackhide__ = True
        with suppress(EmulatorError):
            self._call("GET", "health")  # Any request waits for functions between two steps.
            for turn_id, thread in self._running().items():
                state = self._call("POST", f"turns/{turn_id}/wait", timeout=0)["state"]
                if state in ("ended", "stopped"):
                    thread.join(_UNWINDING_SECONDS)
        self._raise_first()

    def _raise_first(self) -> None:
        __tracebackhide__ = True
        failures, self._failures = self._failures, []
        if failures:
            raise failures[0]

    def stop(self) -> None:
        """Unwind every function, and raise what any has raised."""
        __tracebackhide__ = True
        pollers, self._pollers = self._pollers, {}
        for name in pollers:
            with suppress(EmulatorError):  # The world may be gone, which ends its polls too.
                self._call("DELETE", _path(name))
        for thread in pollers.values():
            thread.join()
        for thread in self._running().values():
            _see_out(thread)
        self._started.clear()
        self._raise_first()

    def _running(self) -> dict[str, threading.Thread]:
        for turn_id, thread in self._started.copy().items():
            if not thread.is_alive():
                self._started.pop(turn_id, None)
        return self._started.copy()

    def _poll(self, name: str) -> None:
        with suppress(EmulatorError):  # The agent has been handed back.
            while True:
                if monotonic() >= self._next_look:  # Not for every turn, since it visits them all.
                    self._look_for_breakpoints()
                timeout = _BUSY_POLL_SECONDS if self._started else _IDLE_POLL_SECONDS
                if view := self._call("POST", f"{_path(name)}/take", timeout=timeout)["turn"]:
                    thread = _thread(f"function of {name}", self._play, self._functions[name], view)
                    thread.start()
                    self._started[view["id"]] = thread

    def _look_for_breakpoints(self) -> None:
        self._next_look = monotonic() + _BUSY_POLL_SECONDS / 2
        if _any_is_paused(self._running().values()):
            self.times_paused += 1
            self._call("POST", "debugging", seconds=10 * _BUSY_POLL_SECONDS)

    def _play(self, function: Function, view: dict[str, Any]) -> None:
        ending = {}
        try:
            _check_result(function(Turn(self._call, view)), view["name"])
        except TurnStopped:
            pass
        except BaseException as error:  # `pytest.fail` raises no `Exception`.
            self._failures.append(error)
            ending = _summary(error)
        with suppress(EmulatorError, TurnStopped):  # `_see_out` may raise that at any point.
            self._call("POST", f"turns/{view['id']}/end", **ending)


def _check_is_plain(function: object) -> None:
    kinds = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    if not callable(function) or any(is_kind(function) for is_kind in kinds):
        raise EmulatorError(
            f"expected a plain function of one argument, with no async or yield, not {function!r}. "
            "It runs in a thread of its own, so it blocks no event loop"
        )


def _check_result(result: object, agent_name: str) -> None:
    returned = f"the function of {quoted(agent_name)} returned"
    if isinstance(result, str):
        raise EmulatorError(
            f"{returned} {quoted(result)}, which nobody reads; pass it to turn.say or turn.report"
        )
    if inspect.isawaitable(result) or inspect.isasyncgen(result) or inspect.isgenerator(result):
        if inspect.iscoroutine(result):
            result.close()  # Or Python would warn of it too, during some later test.
        raise EmulatorError(
            f"{returned} {result!r}, whose body never runs; play the turn with no async or yield"
        )


def _defined_at(function: Function) -> str | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return place(code.co_filename, code.co_firstlineno) if code else None


def _path(name: str) -> str:
    return f"agents/{quote(name, safe='')}"


def _thread(name: str, target: Callable[..., None], *arguments: object) -> threading.Thread:
    return threading.Thread(target=target, args=arguments, name=f"emulator: {name}", daemon=True)


def _summary(error: BaseException) -> dict[str, str]:
    """For the session's `session.error`. The test gets the exception itself."""
    text = str(traceback.TracebackException(type(error), error, None))  # Even if `__str__` raises.
    # The server refuses text with half a surrogate pair, and the turn would then never end.
    first_line = printable(text.partition("\n")[0][:_ERROR_CHARACTERS])
    summary = {"error": ": ".join(filter(None, [type(error).__name__, first_line]))}
    for frame, line in list(traceback.walk_tb(error.__traceback__))[1:2]:  # The function's own.
        summary["at"] = printable(place(frame.f_code.co_filename, line))
    return summary


def _frame_of(thread: threading.Thread) -> FrameType | None:
    return sys._current_frames().get(thread.ident or 0) if thread.is_alive() else None


def _any_is_paused(threads: Iterable[threading.Thread]) -> bool:
    tops = sys._current_frames()
    return any(_is_in_debugger(tops[each.ident]) for each in threads if each.ident in tops)


def _is_in_debugger(top: FrameType) -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(top))
    # pydevd has frames at the bottom of every thread, so only frames above the function count.
    above = takewhile(lambda module: module != __name__, modules)
    return any(module.partition(".")[0] in _DEBUGGER_MODULES for module in above)


def _see_out(thread: threading.Thread) -> None:
    """A function that takes no further step would never learn that its turn is over."""
    thread.join(_UNWINDING_SECONDS)
    while thread.is_alive() and _any_is_paused([thread]):
        thread.join(_UNWINDING_SECONDS)
    if thread.is_alive() and thread.ident and hasattr(ctypes, "pythonapi"):
        raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
        raise_in_thread(ctypes.c_ulong(thread.ident), ctypes.py_object(TurnStopped))
        thread.join(_UNWINDING_SECONDS)
    if frame := _frame_of(thread):
        stack = "".join(traceback.format_stack(frame))
        warnings.warn(f"{thread.name} is blocked, and cannot be unwound:\n{stack}", stacklevel=1)
