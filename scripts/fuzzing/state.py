"""A world's state as plain values, to see whether a refused request changed it."""

from collections import deque
from typing import Any

from emulator.world.world import World

# What a refusal may move: the records of it, counters, and the reads that a quirk counts.
_IGNORED = {"journal", "findings", "watchdog", "faults", "clock", "_clock", "ids", "_ids"}
_IGNORED |= {"status_lag"}
_CHANGEABLE = ("emulator.world", "emulator.engine", "emulator.resources")


def snapshot(world: World) -> dict[str, object]:
    """Each value, by the path to it."""
    values: dict[str, object] = {}
    seen = {id(getattr(world, name, None)) for name in _IGNORED}
    pending: deque[tuple[str, Any]] = deque([("world", world)])
    while pending:
        path, value = pending.popleft()
        if value is None or isinstance(value, str | bytes | int | float):
            values[path] = value
        elif id(value) not in seen:
            seen.add(id(value))
            pending += ((f"{path}/{name}", part) for name, part in _parts(value))
    return values


def _parts(value: Any) -> list[tuple[object, Any]]:
    if isinstance(value, dict):
        return [(key if isinstance(key, str) else i, value[key]) for i, key in enumerate(value)]
    if isinstance(value, list | tuple | deque):
        return list(enumerate(value))
    if isinstance(value, set):
        return [("size", len(value))]
    if type(value).__module__.startswith(_CHANGEABLE):
        names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
        return [(name, getattr(value, name)) for name in names if name not in _IGNORED]
    return []
