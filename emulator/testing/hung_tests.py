"""Ending a test that still waits although its run has hung."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

# A client gets this long to end by itself once its streams and requests fail with the diagnosis.
_SECONDS_TO_GIVE_UP = 0.25


@contextmanager
def interrupted_when(find_hang: Callable[[], str | None]) -> Iterator[None]:
    """End a test that outlasts its hang, as one does that waits for a thread which has died.

    Only a signal wakes a blocked thread. SIGURG is one that programs and plugins leave alone.
    """
    __tracebackhide__ = True
    main = threading.main_thread()
    if not hasattr(signal, "pthread_kill") or threading.current_thread() is not main:
        yield
        return
    is_done, hangs = threading.Event(), list[str]()

    def give_up(*_: object) -> None:
        __tracebackhide__ = True
        if hangs and not is_done.is_set():
            pytest.fail(f"emulator: stuck: {hangs[0]}")

    def watch() -> None:
        while not is_done.wait(_SECONDS_TO_GIVE_UP):
            if hangs:
                signal.pthread_kill(main.ident or 0, signal.SIGURG)
            elif hang := find_hang():
                hangs.append(hang)

    previous = signal.signal(signal.SIGURG, give_up)
    watcher = threading.Thread(target=watch, name="emulator-hangs", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()
        signal.signal(signal.SIGURG, previous)
