"""The garbage collector, tuned for `serve`: a process that is all ours, and may live long."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Events are kept, so at Python's 700 an eighth of a long turn went on finding no garbage in them.
_OBJECTS_PER_COLLECTION = 10_000


@contextmanager
def starting() -> Iterator[None]:
    """What is made meanwhile lives as long as the process, and is never searched for garbage."""
    gc.disable()
    try:
        yield
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
    finally:
        gc.enable()


def give_back() -> None:
    """Return what dropped worlds took to the system.

    They are cyclic garbage, which Python would collect only as it allocates more, and glibc keeps
    what is freed unless it is asked.
    """
    gc.collect()
    if sys.platform == "linux":
        # Python may be built without ctypes, and musl has no such function.
        with suppress(ImportError, AttributeError):
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)
