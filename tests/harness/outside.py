"""Other people's clients and recordings, which are fetched or pointed to, and never committed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.api import ROOT

FETCHED = ROOT / ".venv" / "clients"


def fetched(name):
    if not (FETCHED / name).exists():
        pytest.skip(f"{name} is not installed; run: python3 scripts/dev.py clients")
    return FETCHED / name


def npm_package():
    """Our own, once the runners that it is tested with are installed."""
    program("node")
    if not (ROOT / "js/node_modules").exists():
        pytest.skip("js/node_modules is not installed; run: python3 scripts/dev.py clients")
    return ROOT / "js"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def recording(name):
    if not (folder := os.environ.get("RECORDINGS")):
        pytest.skip("RECORDINGS does not name a folder of recorded traces")
    return Path(folder) / name


def run_client(api, *command, cwd=None, seconds=40, **environment):
    """Run a program that is told nothing but the URL and a key, and return its output."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ANTHROPIC_")}
    environment = {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": api.key, **environment}
    done = subprocess.run(
        command,
        env=inherited | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=seconds,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
