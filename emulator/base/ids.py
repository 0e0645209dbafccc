"""Ids in the service's format (a prefix, `_01` and 22 base58 characters), and workers' keys."""

import hashlib
import os
import re

_BASE58 = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_TO_BASE58 = bytes(_BASE58[byte % 58] for byte in range(256))
_WORKER_KEY_PREFIX = "sk-ant-oat01-emu-"


def derive_id(prefix: str, key: str) -> str:
    digest = hashlib.blake2b(f"{prefix}/{key}".encode(), digest_size=22).digest()
    return f"{prefix}_01{digest.translate(_TO_BASE58).decode()}"


def is_well_formed(prefix: str, value: str) -> bool:
    # Documented examples stray from base58, so the alphabet is not checked.
    return re.fullmatch(rf"{prefix}_[0-9A-Za-z]{{24}}", value) is not None


class Ids:
    """Ids that are random without a seed, and otherwise follow from it.

    Each prefix is counted apart, so that making one kind of id does not shift another.
    """

    def __init__(self, seed: int | str | None = None) -> None:
        self.seed = seed
        self._counts: dict[str, int] = {}
        self._random = os.urandom(16).hex()

    def new(self, prefix: str) -> str:
        return self.new_seeded(prefix, self.seed)

    def new_seeded(self, prefix: str, seed: int | str | None) -> str:
        count = self._counts[prefix] = self._counts.get(prefix, 0) + 1
        return derive_id(prefix, f"{self._random if seed is None else seed}/{count}")


def worker_key(key_id: str, world_name: str) -> str:
    """A self-hosted worker sends no other key, so this one names its world."""
    return f"{_WORKER_KEY_PREFIX}{key_id}-{world_name}"


def is_worker_key(key: str) -> bool:
    return key.startswith(_WORKER_KEY_PREFIX)


def world_name_of(key: str) -> str:
    return key.removeprefix(_WORKER_KEY_PREFIX).partition("-")[2]
