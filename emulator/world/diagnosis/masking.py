"""Hides secrets in what the emulator shows. Users will send real ones by accident."""

import re
from itertools import islice
from typing import Any

MASK = "***"

_SECRET_NAME = r"(?:token|secret|secret_value|password|passwd|credentials?|authorization|key)"
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_PREFIXES = r"sk-ant-|whsec_|gh[pousr]_|github_pat_|xox[abps]-"
_SECRET_TEXT = re.compile(
    rf"(?:{_PREFIXES})[\w+/=-]{{4,}}"
    r"|(?<=bearer )[\w.~+/=-]{8,}"
    r"|(?<=://)[^/\s@]{1,500}(?=@)"
    r"|(?:(?<=token=)|(?<=secret=)|(?<=key=)|(?<=password=))[^&\s\"']+",
    re.IGNORECASE,
)
# Each of those secrets comes with one of these, and looking for them is ten times as fast.
_SIGN_OF_SECRET = re.compile(rf"{_PREFIXES}|bearer |@|=")
# A short key is a placeholder such as "test", and masking that word would garble the rest.
_SHORTEST_REAL_KEY = 16
# Only its `@` shows that a URL has a password, and that may come 500 characters on.
_LOOK_AHEAD = 512
_CHARACTERS_READ, _ITEMS_READ = 4096, 64

_SECRET_HOLDERS = ("environment_variable", "github_repository", "mcp_oauth", "static_bearer")
_PUBLIC = """
allowed_hosts client_id display_name expires_at mcp_server_url mount_path name resource scope
secret_name sha token_endpoint type url
"""
_PUBLIC_KEYS = frozenset(_PUBLIC.split())


def masked(value: Any, *api_keys: str) -> Any:
    if isinstance(value, str):
        for api_key in api_keys:
            if len(api_key) >= _SHORTEST_REAL_KEY:
                value = value.replace(api_key, MASK)
        return _SECRET_TEXT.sub(MASK, value) if _SIGN_OF_SECRET.search(value.casefold()) else value
    if isinstance(value, dict):
        return {
            masked(key, *api_keys): MASK if _is_secret(key, item) else masked(item, *api_keys)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [masked(item, *api_keys) for item in value]
    return value


def masked_start(value: Any) -> Any:
    """Enough of the value for one line, at a cost that does not grow with the rest."""
    if isinstance(value, str):
        if len(value) <= _CHARACTERS_READ:
            return masked(value)
        # The cut may have left half a secret, which does not look like one.
        start = masked(value[:_CHARACTERS_READ])[:-_LOOK_AHEAD]
        return f"{start}..."
    if isinstance(value, dict):
        return {
            masked_start(key): MASK if _is_secret(key, item) else masked_start(item)
            for key, item in islice(value.items(), _ITEMS_READ)
        }
    if isinstance(value, list):
        return [masked_start(item) for item in value[:_ITEMS_READ]]
    return value


def masked_body(body: Any, path: str, *api_keys: str) -> Any:
    """A request may be refused for having its secret under a key that does not look like one.

    So wherever a secret belongs, only the keys that are known to be public keep their values.
    """
    holds_secret = "/credentials" in path or "/resources/" in path
    return masked(_only_public(body, holds_secret), *api_keys)


def _only_public(value: Any, holds_secret: bool, under: str = "") -> Any:
    if isinstance(value, dict):
        holds_secret = holds_secret or _may_hold_secret(under, value.get("type"))
        return {
            key: item
            if _is_public(key, item)
            else _only_public(item, holds_secret or key in ("auth", "mcp_servers"), key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_only_public(item, holds_secret, under) for item in value]
    return MASK if holds_secret and not isinstance(value, bool | None) else value


def _may_hold_secret(under: str, kind: object) -> bool:
    """A resource of an unknown type may be a misspelt repository."""
    return kind not in ("file", "memory_store") if under == "resources" else kind in _SECRET_HOLDERS


def _is_public(key: str, value: object) -> bool:
    """An object in the place of a public value is a mistake too, and may hold the secret."""
    return key == "metadata" or (key in _PUBLIC_KEYS and not isinstance(value, dict))


def _is_secret(key: str, value: object) -> bool:
    return value is not None and _SECRET_KEY.search(key) is not None
