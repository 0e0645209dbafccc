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
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from types import FrameType
from typing import Any
from urllib.parse import quote

from emulator.base.text import quoted
from emulator.testing.control_client import EmulatorError
from emulator.testing.turn import Turn, TurnStopped, place, plain

Function = Callable[[Turn], object]

_UNWINDING_SECONDS = 1.0
_DEBUGGER_MODULES = ("bdb", "pydevd", "_pydevd_bundle")
_IDLE_POLL_SECONDS = 30
_BUSY_POLL_SECONDS = 0.25
"""While a function runs, this is how often we look whether it is at a breakpoint."""


class Functions:
    """Those of one handle. `call` makes a request to its world's control API."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call
        self._functions: dict[str, Function] = {}
        self._pollers: dict[str, threading.Thread] = {}
        self._started: dict[str, threading.Thread] = {}
        """By the id of its turn."""
        self._failures: list[BaseException] = []
        self.times_paused = 0
        """It grows for as long as a debugger holds a function."""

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
        """Raise what a function has raised, once those whose turns are over have returned."""
        __tracebackhide__ = True
        with suppress(EmulatorError):
            self._call("GET", "health")  # Any request waits for those that are between two steps.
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
                if (running := self._running()) and any(map(_is_paused, running.values())):
                    self.times_paused += 1
                    self._call("POST", "debugging", seconds=10 * _BUSY_POLL_SECONDS)
                timeout = _BUSY_POLL_SECONDS if running else _IDLE_POLL_SECONDS
                if view := self._call("POST", f"{_path(name)}/take", timeout=timeout)["turn"]:
                    thread = _thread(f"function of {name}", self._play, self._functions[name], view)
                    thread.start()
                    self._started[view["id"]] = thread

    def _play(self, function: Function, view: dict[str, Any]) -> None:
        ending = {}
        try:
            if isinstance(text := function(Turn(self._call, view)), str):
                raise EmulatorError(
                    f"the function of {quoted(view['name'])} returned {quoted(text)}, which "
                    "nobody reads; pass it to turn.say or turn.report"
                )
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


def _defined_at(function: Function) -> str | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return place(code.co_filename, code.co_firstlineno) if code else None


def _path(name: str) -> str:
    return f"agents/{quote(name, safe='')}"


def _thread(name: str, target: Callable[..., None], *arguments: object) -> threading.Thread:
    return threading.Thread(target=target, args=arguments, name=f"emulator: {name}", daemon=True)


def _summary(error: BaseException) -> dict[str, str]:
    """For the session's `session.error`. The test gets the exception itself."""
    first_line = str(error).partition("\n")[0]
    summary = {"error": ": ".join(filter(None, [type(error).__name__, first_line]))}
    for frame, line in list(traceback.walk_tb(error.__traceback__))[1:2]:  # The function's own.
        summary["at"] = place(frame.f_code.co_filename, line)
    return summary


def _frame_of(thread: threading.Thread) -> FrameType | None:
    return sys._current_frames().get(thread.ident or 0) if thread.is_alive() else None


def _is_paused(thread: threading.Thread) -> bool:
    frames = traceback.walk_stack(top) if (top := _frame_of(thread)) else ()
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    # pydevd has frames at the bottom of every thread, so only those above the function count.
    above = takewhile(lambda module: module != __name__, modules)
    return any(module.partition(".")[0] in _DEBUGGER_MODULES for module in above)


def _see_out(thread: threading.Thread) -> None:
    """A function that takes no further step would never learn that its turn is over."""
    thread.join(_UNWINDING_SECONDS)
    while _is_paused(thread):
        thread.join(_UNWINDING_SECONDS)
    if thread.is_alive() and thread.ident and hasattr(ctypes, "pythonapi"):
        raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
        raise_in_thread(ctypes.c_ulong(thread.ident), ctypes.py_object(TurnStopped))
        thread.join(_UNWINDING_SECONDS)
    if frame := _frame_of(thread):
        stack = "".join(traceback.format_stack(frame))
        warnings.warn(f"{thread.name} is blocked, and cannot be unwound:\n{stack}", stacklevel=1)
