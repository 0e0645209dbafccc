"""The environment that aims an SDK at the emulator, and hides the developer's credentials."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from emulator.testing import sdk

STAND_IN_KEY = "emulator-stand-in"
"""Reaches the server's default world, and is no sign that a request is meant for a gateway."""

Variables = dict[str, str | None]
"""None stands for a variable that is not set."""

# Other `ANTHROPIC_` variables, such as an agent's id or a model, are the application's own.
_CREDENTIAL = re.compile(r"ANTHROPIC_.*(KEY|TOKEN|SECRET|PROFILE|HEADERS|FEDERATION|ACCOUNT)")
_FOUNDRY_URL, _FOUNDRY_RESOURCE = "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"


class Environment:
    def __init__(self, url: str) -> None:
        self._url = url
        self._profiles = _StandInProfiles()
        self._depth = 0

    @property
    def is_applied(self) -> bool:
        return self._depth > 0

    def close(self) -> None:
        self._profiles.close()

    def for_command(self, inherited: Mapping[str, str], api_key: str) -> dict[str, str]:
        """All the variables of a subprocess."""
        variables = {**inherited, **self._changes(inherited, api_key), _FOUNDRY_URL: self._url}
        return {name: value for name, value in variables.items() if value is not None}

    @contextmanager
    def applied(self, api_key: str) -> Iterator[None]:
        """Set the variables in this process."""
        before = _set(self._changes(os.environ, api_key))
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            _set(before)

    def _changes(self, inherited: Mapping[str, str], api_key: str) -> Variables:
        changes: Variables = dict.fromkeys(credentials_in(inherited))
        changes |= sdk.variables_for(self._url, api_key)
        changes["ANTHROPIC_AWS_API_KEY"] = changes["ANTHROPIC_FOUNDRY_API_KEY"] = STAND_IN_KEY
        # Either of the next two is an error beside certain arguments, so neither is set unasked.
        if "AWS_BEARER_TOKEN_BEDROCK" in inherited:
            changes["AWS_BEARER_TOKEN_BEDROCK"] = STAND_IN_KEY
        if _FOUNDRY_URL in inherited or _FOUNDRY_RESOURCE in inherited:
            changes |= {_FOUNDRY_URL: self._url, _FOUNDRY_RESOURCE: None}
        if folder := self._profiles.in_place_of(_profile_folders(inherited)):
            changes["ANTHROPIC_CONFIG_DIR"] = folder
        return changes


def credentials_in(variables: Mapping[str, str]) -> list[str]:
    return list(filter(_CREDENTIAL.match, variables))


class _StandInProfiles:
    """Profiles with the names of the developer's, so that a client that names one still starts."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None

    def in_place_of(self, folders: list[Path]) -> str | None:
        """A folder for `ANTHROPIC_CONFIG_DIR`, or None if there is no profile to hide."""
        names = {path.name for folder in folders for path in folder.glob("configs/*.json")}
        if not names:
            return None
        self._folder = self._folder or TemporaryDirectory(prefix="agents-emulator-profiles-")
        contents = {
            "configs": {"authentication": {"type": "user_oauth"}},
            "credentials": {"type": "oauth_token", "access_token": STAND_IN_KEY},
        }
        for kind, content in contents.items():
            for name in {*names, "default.json"}:
                if not (path := Path(self._folder.name, kind, name)).exists():
                    path.parent.mkdir(mode=0o700, exist_ok=True)
                    path.touch(mode=0o600)  # The SDKs refuse a file that others can read.
                    path.write_text(json.dumps(content))
        return self._folder.name

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def _profile_folders(variables: Mapping[str, str]) -> list[Path]:
    """Where one SDK or another looks."""
    if stated := variables.get("ANTHROPIC_CONFIG_DIR"):
        return [Path(stated)]
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises if there is none)
    if sys.platform == "win32":
        return [Path(variables.get("APPDATA") or home / "AppData" / "Roaming", "Anthropic")]
    parents = {home / ".config", Path(variables.get("XDG_CONFIG_HOME") or home / ".config")}
    return [parent / "anthropic" for parent in parents]


def _set(variables: Mapping[str, str | None]) -> Variables:
    """Returns the values that the variables had."""
    before = {name: os.environ.get(name) for name in variables}
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return before
