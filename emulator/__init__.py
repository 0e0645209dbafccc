"""A local, scriptable emulator of the Claude Managed Agents API.

The names in `__all__` are the whole public Python interface. Every submodule is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emulator.testing.handle import (
        Emulator,
        EmulatorError,
        ThreadState,
        ToolResult,
        Turn,
        WaitTimeoutError,
    )

__all__ = ["Emulator", "EmulatorError", "ThreadState", "ToolResult", "Turn", "WaitTimeoutError"]


def __getattr__(name: str) -> object:
    # The commands import this package too, and need no handle.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from emulator.testing import handle

    return getattr(handle, name)
