"""Run the demo, the tests or the linters from a clone, with nothing but Python 3.11.

Usage: python3 scripts/dev.py demo | test [PYTEST ARGUMENTS] | lint | clients | bench [MEASURE...]

The first run installs the project into .venv. `clients` fetches other people's clients, without
which the tests that run them are skipped. `test -m slow` runs the few tests that `test` leaves out.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")

TASKS = {
    "demo": (".", [["agents-emulator", "demo"]]),
    "test": (
        ".[test]",
        [["pytest", "-n", "auto", "--maxprocesses=4", "--dist=worksteal", "-m", "not slow"]],
    ),
    "clients": (".[test]", [["python", "scripts/fetch_clients.py", str(VENV / "clients")]]),
    "bench": (".[test]", [["python", "-m", "benchmarks"]]),
    "lint": (
        ".[test,lint]",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-logo"]],
    ),
}


def run(program: str, *arguments: str) -> None:
    if status := subprocess.call([str(BIN / program), *arguments], cwd=ROOT):
        sys.exit(status)


def install(requirement: str) -> None:
    inputs = f"{ROOT} {requirement} ".encode() + (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed-{hashlib.sha256(inputs).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV} ...", file=sys.stderr)
    if not any(BIN.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", requirement)
    stamp.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (an older Python is what this is for)
        sys.exit(f"This needs Python 3.11 or later, not {sys.version.split()[0]}.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, commands = TASKS[sys.argv[1]]
    install(requirement)
    for command in commands:
        run(*command, *sys.argv[2:])


if __name__ == "__main__":
    main()
