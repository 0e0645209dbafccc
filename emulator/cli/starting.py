"""What a command that owns its process can do to have its server answer sooner."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_start() -> Iterator[None]:
    """For the imports and the reading of scenarios, whose objects live as long as the process."""
    # Looking for plugins reads every package's metadata, and one would instrument our models.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.disable()
    try:
        yield
        gc.freeze()  # No later collection has to look at those objects either.
    finally:
        gc.enable()
