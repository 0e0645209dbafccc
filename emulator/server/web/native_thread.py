"""A thread of the operating system, even where gevent or eventlet has made threads green.

An event loop on a green thread would never let the others run.
"""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any


def threads_are_green() -> bool:
    return _unpatched_thread_api() is not None


def start(target: Callable[[], None], name: str) -> Callable[[], object]:
    """Run it as a daemon. Returns the function that waits for its end."""
    if (unpatched := _unpatched_thread_api()) is None:
        thread = threading.Thread(target=target, name=name, daemon=True)
        thread.start()
        return thread.join
    running = unpatched("allocate_lock")()

    def run() -> None:
        try:
            target()
        finally:
            running.release()

    running.acquire()
    unpatched("start_new_thread")(run, ())
    return lambda: running.acquire()


def _unpatched_thread_api() -> Callable[[str], Any] | None:
    """Looks up a name of `_thread` as it was. None if nothing has patched it."""
    gevent, eventlet = sys.modules.get("gevent.monkey"), sys.modules.get("eventlet.patcher")
    if gevent and gevent.is_module_patched("threading"):
        return partial(gevent.get_original, "_thread")
    if eventlet and eventlet.is_monkey_patched("thread"):
        return partial(getattr, eventlet.original("_thread"))
    return None
