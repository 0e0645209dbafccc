"""Fetch the outside clients that tests run against the emulator, into the given folder."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

# The runners and linters of our npm package go into its own folder, where Node looks for them.
KIT = Path(__file__).resolve().parent.parent / "js"
NPM_PACKAGES = ["@anthropic-ai/sdk@1.25.0", "tsx@4"]
PIP_PACKAGES = {
    "sdk-0.100": ["anthropic==0.100.0", "distro"],
    "ag-ui": ["ag-ui-claude-managed-agents==0.2.2", "ag-ui-protocol", "fastapi", "annotated-doc"],
    "playwright": ["playwright==1.66.1", "greenlet", "pyee"],
}


def pip(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "pip", *arguments, "-q", "--disable-pip-version-check"]
    subprocess.run(command, check=True)


def fetch_sdk_examples(target: Path) -> None:
    """They are in the SDK's source distribution only."""
    with tempfile.TemporaryDirectory() as scratch:
        requirement = f"anthropic=={version('anthropic')}"
        pip("download", "--no-deps", "--no-binary", "anthropic", "-d", scratch, requirement)
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
            archive.extractall(scratch, filter="data")
        shutil.move(next(Path(scratch).glob("*/examples")), target)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "sdk-examples").exists():
        fetch_sdk_examples(folder / "sdk-examples")
    for name, requirements in PIP_PACKAGES.items():
        if not (folder / name).exists():
            pip("install", "--no-deps", "--target", folder / name, *requirements)
    if npm := shutil.which("npm"):
        subprocess.run([npm, "install", "--silent", "--prefix", folder, *NPM_PACKAGES], check=True)
        subprocess.run([npm, "install", "--silent"], cwd=KIT, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
