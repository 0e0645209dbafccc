"""Ids in the service's format (a prefix, `_01` and 22 base58 characters), and workers' keys."""

import hashlib
import json
import os
import re
from collections.abc import Callable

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
        self.counts: dict[str, int] = {}
        """By prefix, how many ids have been made."""
        self.claim: Callable[[str], bool] | None = None
        """Set where worlds share resources: takes an id for a resource, unless it is in use."""
        self._random = os.urandom(16).hex()

    def new(self, prefix: str) -> str:
        return self.new_seeded(prefix, self.seed)

    def new_seeded(self, prefix: str, seed: int | str | None) -> str:
        count = self.counts[prefix] = self.counts.get(prefix, 0) + 1
        return derive_id(prefix, f"{self._random if seed is None else seed}/{count}")

    def new_for(self, prefix: str, definition: object) -> str:
        """For a resource that other worlds may inherit, though they count from the same seed."""
        if self.claim is None:
            return self.new(prefix)
        text = "" if self.seed is None else _as_text(definition)
        while not self.claim(record_id := derive_id(prefix, self.new(prefix) + text)):
            pass
        return record_id


def digest_of(value: object) -> str:
    """For any JSON value, in which bytes may stand for text."""
    return _digest(_as_text(value).encode())


def _as_text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=_digest)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def worker_key(key_id: str, world_name: str) -> str:
    """A self-hosted worker sends no other key, so this one names its world."""
    return f"{_WORKER_KEY_PREFIX}{key_id}-{world_name}"


def is_worker_key(key: str) -> bool:
    return key.startswith(_WORKER_KEY_PREFIX)


def world_name_of(key: str) -> str:
    return key.removeprefix(_WORKER_KEY_PREFIX).partition("-")[2]
