"""Hides secrets in what the emulator shows of a request. Users will send real ones by accident."""

import re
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


def masked(value: Any, api_key: str = "") -> Any:
    if isinstance(value, str):
        if len(api_key) >= _SHORTEST_REAL_KEY:
            value = value.replace(api_key, MASK)
        return _SECRET_TEXT.sub(MASK, value) if _SIGN_OF_SECRET.search(value.casefold()) else value
    if isinstance(value, dict):
        return {
            masked(key, api_key): MASK if _is_secret(key, item) else masked(item, api_key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [masked(item, api_key) for item in value]
    return value


def _is_secret(key: str, value: object) -> bool:
    return value is not None and _SECRET_KEY.search(key) is not None
