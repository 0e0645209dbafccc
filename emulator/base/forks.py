"""Tells objects that their process has forked, and so shares its sockets with another."""

import os
from typing import Protocol
from weakref import WeakSet


class Forkable(Protocol):
    def _after_fork(self) -> None:
        """Runs in the child, where only the thread that forked is left."""


_watching: WeakSet[Forkable] = WeakSet()


def watch(forkable: Forkable) -> None:
    _watching.add(forkable)


def _tell_all() -> None:
    for each in list(_watching):
        each._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tell_all)
