"""The environment variables that aim an SDK at the emulator, and away from the real API."""

import os
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

# Other `ANTHROPIC_` variables, such as an agent's id or a model, are the application's own.
_CREDENTIAL = re.compile(r"ANTHROPIC_.*(KEY|TOKEN|SECRET|PROFILE|HEADERS|FEDERATION|ACCOUNT)")


def pointing_at(url: str, api_key: str) -> dict[str, str]:
    host = urlsplit(url).hostname or ""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt != "*" and host not in exempt.split(","):
        exempt = f"{exempt},{host}".lstrip(",")
    return {
        "ANTHROPIC_API_KEY": api_key,
        "ANTHROPIC_BASE_URL": url,
        "NO_PROXY": exempt,
        "no_proxy": exempt,
    }


def credentials(environment: Mapping[str, str]) -> list[str]:
    return [name for name in environment if _CREDENTIAL.match(name)]
