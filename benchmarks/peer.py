"""aimock and its pytest plugin, installed on first use inside the virtual environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import click

VERSION = "1.44.0"
_PLUGIN_VERSION = "0.7.0"
_FOLDER = Path(sys.prefix) / "peer"


def command_path() -> Path:
    folder = _FOLDER / f"aimock-{VERSION}"
    path = folder / "node_modules/@copilotkit/aimock/dist/cli.js"
    if not path.exists():
        if not (npm := shutil.which("npm")):
            raise click.ClickException("aimock needs Node.js 20 or later, with npm")
        package = f"@copilotkit/aimock@{VERSION}"
        subprocess.run([npm, "install", "--silent", "--prefix", folder, package], check=True)
    return path


def plugin_folder() -> Path:
    """Off the import path, so that the project's own tests do not load the plugin."""
    folder = _FOLDER / f"aimock-pytest-{_PLUGIN_VERSION}"
    if not folder.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        package = f"aimock-pytest=={_PLUGIN_VERSION}"
        subprocess.run([*install, "--target", folder, package], check=True)
    return folder
